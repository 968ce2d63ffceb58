import { expect, test } from "vitest";
import { serve } from "../support/gateway.js";
import { cli } from "../support/processes.js";

test.each(["check", "demo", "scan", "proxy", "probe"])("%s --help has an example", async (name) => {
  const { status, stdout } = await cli([name, "--help"]).done;
  expect([status, stdout]).toEqual([0, expect.stringMatching(new RegExp(`Example:\n.*parsewatch ${name}`))]);
});

test.each([
  ["", "no command given"],
  ["scna", 'unknown command "scna"'],
  ["scan", "name a file"],
  ["scan --jsno f", "--jsno"],
  ["scan --ignore misrouted f", "--ignore must be one of"],
  ["scan --request-at in f", "--request-at needs --reply-at"],
  ["check", "give the engine's URL"],
  ["check localhost:8000", "starts with http://"],
  ["check http://127.0.0.1:1/v1/responses --api chat", "must agree on the API"],
  ["check http://127.0.0.1:1/v1beta/models/g:generateContent", "check does not speak"],
  ["check http://127.0.0.1:1 --header sk-secret", "--header must be 'NAME: VALUE'"],
  ["check http://127.0.0.1:1 --requests package.json", "package.json:1: no request here"],
  ["probe --url http://engine/a --url http://engine/b", "--url can be given only once"],
  ["demo --port 1", "need --serve"],
  ["proxy", "--upstream is required"],
  ["proxy --upstream localhost:8000", "starts with http://"],
  ["proxy --upstream http://engine --port 99999", "--port must be a whole number from 0 to 65535"],
  ["proxy --upstream http://engine --capture missing/f", "cannot write in missing"],
  ["proxy --upstream http://engine --repair-kind misroute", "need --repair"],
  ["probe --url http://engine/v1/chat/completions --request missing", "missing: no such file"],
  ["probe --url http://engine/v1/chat/completions --request package.json", "no request here"],
  ["probe --url http://engine/v1/chat/completions -n 0", "-n must be"],
  ["probe --url http://engine/v1/chat/completions --max-rate 2%", "--max-rate must be"],
])("`parsewatch %s` gets one clear line and exit code 2", async (line, cause) => {
  const { status, stdout, stderr } = await cli(line.split(" ").filter(Boolean)).done;
  expect([status, stdout, stderr.split("\n")]).toEqual([2, "", [expect.stringContaining(cause), ""]]);
});

test("so does a port that is taken", async () => {
  const { port } = new URL(await serve(() => undefined));
  const { status, stderr } = await cli(["proxy", "--upstream", "http://engine", "--port", port]).done;
  expect([status, stderr]).toEqual([2, `parsewatch: cannot listen on 127.0.0.1:${port}: address already in use\n`]);
});
