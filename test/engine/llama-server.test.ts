// A real llama-server runs its own template and parsers on a model that recites a script.
import { join } from "node:path";
import Anthropic from "@anthropic-ai/sdk";
import express from "express";
import { createProxyMiddleware } from "http-proxy-middleware";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { parsewatch } from "../../src/index.js";
import { observer, scratch, serve, sumOf } from "../support/gateway.js";
import { kindsOf, pathOf } from "../support/judge.js";
import { cli, startProxy } from "../support/processes.js";
import { lacks } from "../support/programs.js";
import { PATHS, tool } from "../support/replies.js";
import { startSdk } from "../support/sdk.js";
import { llamaServers } from "./llama.js";

const TOOLS = [tool("get_weather", { city: { type: "string" } }, ["city"])];

const ask = (script: string) => ({
  model: "tiny",
  messages: [{ role: "user" as const, content: `[[${script}]]` }],
  max_tokens: 60,
  ...(script.startsWith("tool") && { tools: TOOLS }),
});
const openai = (url: string) => new OpenAI({ baseURL: `${url}/v1`, apiKey: "none", maxRetries: 0 });

async function readAll(reply: Promise<unknown>, stream: boolean): Promise<void> {
  for await (const _ of stream ? await reply : [await reply]);
}

describe.skipIf(lacks("llama-server"))("llama-server", () => {
  const engines = llamaServers({ plain: [], special: ["--special"] });

  async function gatewayTo(target: string) {
    const seen = observer();
    return { ...seen, url: await serve(express().use(parsewatch(seen.options), createProxyMiddleware({ target }))) };
  }

  describe.each([true, false])("stream %s", (stream) => {
    // Its first Responses event has no `output`, on which the official client's `stream()` throws.
    const inResponses = stream ? ["protocol_violation"] : [];

    test.each([
      ["healthy", "plain", "reasoning content end", []],
      ["misrouted", "plain", "reasoning end", ["misroute"]],
      ["healthy", "special", "reasoning content end", ["eos_leak"]],
      ["tool", "plain", "reasoning tool_call end", []],
      ["tool-in-think", "plain", "reasoning end", ["misroute", "tool_markup_in_reasoning"]],
      ["no-open", "plain", "content end", ["think_marker_leak"]],
      ["empty", "plain", "end", ["empty_response"]],
      ["loop", "plain", "reasoning end", []],
    ])("[[%s]] on the %s server gives the right counters and spans", async (script, engine, phases, kinds) => {
      const { spans } = startSdk();
      const { url, take, total } = await gatewayTo(engines[engine]);
      await readAll(openai(url).chat.completions.create({ ...ask(script), stream }), stream);
      await take();
      const outcome = script === "loop" ? "truncated" : "completed";
      expect(await total("responses_total", { model: "tiny", stream: `${stream}`, outcome })).toBe(1);
      expect(await total("anomalies_total")).toBe(kinds.length);
      for (const kind of kinds) expect(await total("anomalies_total", { kind })).toBe(1);
      expect(
        spans()
          .map(({ name }) => name.replace("parsewatch.", ""))
          .join(" "),
      ).toBe(`${phases} response`);
      expect(spans().at(-1).attributes["parsewatch.anomalies"]).toEqual(kinds);
    });

    test.each([
      ["healthy", "start reasoning content end", []],
      ["misrouted", "start reasoning end", ["misroute"]],
    ])("[[%s]] through the Responses and Messages APIs", async (script, path, kinds) => {
      const { url, take } = await gatewayTo(engines.plain);
      await readAll(openai(url).responses.create({ model: "tiny", input: `[[${script}]]`, stream }), stream);
      await readAll(
        new Anthropic({ baseURL: url, apiKey: "none" }).messages.create({ ...ask(script), stream }),
        stream,
      );
      expect((await take()).map((report) => [report.api, pathOf(report), kindsOf(report)])).toEqual([
        ["responses", path, [...kinds, ...inResponses]],
        ["messages", path, kinds],
      ]);
    });

    test("a call through the Responses API", async () => {
      const { url, take } = await gatewayTo(engines.plain);
      const tools = [{ type: "function" as const, ...TOOLS[0].function }];
      await readAll(openai(url).responses.create({ model: "tiny", input: "[[tool]]", tools, stream }), stream);
      expect((await take()).map((report) => [pathOf(report), kindsOf(report)])).toEqual([
        ["start reasoning tool_call end", inResponses],
      ]);
    });

    test("through proxy --repair, the openai client gets an answer and a usable call", async () => {
      const { url, metrics } = await startProxy(engines.plain, ["--repair"]);
      const { completions } = openai(url).chat;
      const choiceFor = async (script: string) =>
        (await (stream ? completions.stream(ask(script)).finalChatCompletion() : completions.create(ask(script))))
          .choices[0];
      expect((await choiceFor("misrouted")).message.content).toContain("The answer is 4.");
      const { finish_reason, message } = await choiceFor("tool-in-think");
      const calls = message.tool_calls.map((call) => [call.function.name, JSON.parse(call.function.arguments)]);
      expect([finish_reason, calls]).toEqual(["tool_calls", [["get_weather", { city: "Paris" }]]]);
      const page = await metrics();
      expect([
        sumOf(page, "parsewatch_anomalies_total", { kind: "misroute" }),
        sumOf(page, "parsewatch_repairs_total"),
      ]).toEqual([2, 2]);
    });
  });

  test("a 500 for a broken call in the client's own history is no fault of the engine's", async () => {
    const { url, take } = await gatewayTo(engines.plain);
    const call = { id: "a", type: "function" as const, function: { name: "get_weather", arguments: "{oops" } };
    const messages = [{ role: "assistant" as const, tool_calls: [call] }, ...ask("healthy").messages];
    const { completions } = openai(url).chat;
    await expect(completions.create({ model: "tiny", messages })).rejects.toThrow(/500 Failed to parse tool call/);
    await completions.create(ask("healthy"));
    expect((await take()).map(({ outcome }) => outcome)).toEqual(["completed"]);

    const request = { model: "tiny", messages };
    const endpoint = engines.plain + PATHS.chat;
    const response = await (await fetch(endpoint, { method: "POST", body: JSON.stringify(request) })).json();
    const input = JSON.stringify({ request, response, status: 500 });
    expect(await cli(["scan", "-"], { input }).done).toMatchObject({
      stdout: "",
      stderr: expect.stringContaining("1 × failed request"),
    });
    expect(await cli(["probe", "--url", endpoint, "--request", "-", "-n", 1], { input }).done).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("no request succeeded: HTTP 500: Failed to parse tool call"),
    });
  });

  test("from the proxy's capture to a reproducer", async () => {
    const file = join(scratch(), "capture.jsonl");
    const proxy = await startProxy(engines.plain, ["--capture", file]);
    for (const script of ["healthy", "misrouted"]) await openai(proxy.url).chat.completions.create(ask(script));
    proxy.child.kill("SIGTERM");
    await proxy.done;
    expect((await cli(["scan", file]).done).stdout).toMatch(/tiny +misroute +1 of 1/);
    const { status, stdout } = await cli([
      "probe",
      "--url",
      engines.plain + PATHS.chat,
      "--request",
      file,
      "-n",
      3,
      "--json",
    ]).done;
    expect([status, JSON.parse(stdout).variants[0].kinds.misroute.count]).toEqual([1, 3]);
  });
});
