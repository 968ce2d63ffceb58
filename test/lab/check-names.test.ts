// Every parser name that `check` may advise is one that the installed engine accepts.
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { pythonEnv, RELEASES } from "../../lab/engines.js";
import { installPython } from "../../lab/install.js";
import { FAMILIES } from "../../src/dialects/families.js";
import { nameOf } from "./check-setups.js";

/** Python that sets `reasoning` and `tools` to the engine's own lists. */
const LISTS = {
  "vllm@0.35.0": `
from vllm.reasoning import ReasoningParserManager
from vllm.tool_parsers import ToolParserManager
reasoning, tools = ReasoningParserManager.list_registered(), ToolParserManager.list_registered()`,
  "sglang@1.0.1": `
from sglang.srt.parser.reasoning_parser_names import REASONING_PARSER_NAMES as reasoning
from sglang.srt.function_call.parser_names import TOOL_CALL_PARSER_NAMES as tools`,
  "dynamo@1.6.1": `
from dynamo import _core
reasoning, tools = _core.get_reasoning_parser_names(), _core.get_tool_parser_names()`,
};

test.each(Object.keys(LISTS))("%s has every parser that we name for it", async (release) => {
  const python = await installPython(release, RELEASES[release].gigabytes, new AbortController().signal);
  const program = `${LISTS[release]}\nimport json\nprint(json.dumps([reasoning, tools]))`;
  const output = execFileSync(python, ["-c", program], { env: pythonEnv(), encoding: "utf8" });
  const lists = JSON.parse(output.trim().split("\n").at(-1));
  for (const [at, role] of ["reasoningParsers", "toolParsers"].entries()) {
    const ours = FAMILIES.flatMap((family) => family[role]?.[nameOf(release)] ?? []);
    expect(ours.length).toBeGreaterThan(20);
    expect.soft(ours.filter((name) => !lists[at].includes(name))).toEqual([]);
  }
});
