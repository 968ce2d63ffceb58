// What `scan` must say of the logs that the real tools wrote, whether live or recorded.
import { expect } from "vitest";
import { kindsOf } from "../support/judge.js";
import { cli, jsonLines } from "../support/processes.js";
import { promptIn, SCRIPTS } from "./logs-scripts.js";

const scan = (input: string) => cli(["scan", "--json", "-"], { input }).done;

/** The stream ended in a usage chunk, and the request set no limit. */
const CANNOT_TELL = /^\[\[(cut|cut-call|misroute)\]\] responses bridge streamed unlimited/;

/** LiteLLM corrects this finish reason before it logs the reply, and for its client too. */
const CORRECTED = "[[hidden-call]] chat bridge whole";

export async function expectLitellmVerdicts(log: string): Promise<void> {
  const sent = jsonLines(log).map(({ messages }) => promptIn(messages));
  const { stdout, stderr } = await scan(log);
  const found = jsonLines(stdout).map((report) => `${sent[report.line - 1].prompt}: ${kindsOf(report)}`);
  const judged = sent.filter(({ prompt }) => !CANNOT_TELL.test(prompt));
  expect(judged.length).toBeGreaterThan(100);
  expect(found).toEqual(
    judged.map(({ prompt, script }) => `${prompt}: ${prompt === CORRECTED ? "" : SCRIPTS[script].kinds}`),
  );
  expect(stderr).toMatch(/^parsewatch: passed over: 3 × a fault or a cut at the token limit .*\n$/);
}

export async function expectHarVerdicts(har: string): Promise<void> {
  const posts = JSON.parse(har).log.entries.filter(({ request }) => request.method === "POST");
  const sent = posts.map(({ request }) => promptIn(request.postData.text));
  const found = jsonLines((await scan(har)).stdout).map((report, at) => `${sent[at].prompt}: ${kindsOf(report)}`);
  expect(sent.length).toBeGreaterThan(20);
  expect(found).toEqual(sent.map(({ prompt, script }) => `${prompt}: ${SCRIPTS[script].kinds}`));
}
