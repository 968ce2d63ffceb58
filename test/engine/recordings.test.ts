// Replays the bytes that `npm run lab:record` took from vLLM, SGLang and Dynamo.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { EXCHANGES, OWN_FAULTS, RECORDINGS_FILE, type RecordedReply } from "../lab/recordings.js";
import { expectCaughtAndRepaired } from "../lab/report-gateway.js";
import { REPORTS } from "../lab/reports.js";
import { send, serve } from "../support/gateway.js";
import { judgeWire, kindsOf } from "../support/judge.js";

const RECORDINGS: RecordedReply[] = gunzipSync(readFileSync(RECORDINGS_FILE))
  .toString()
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

function replyTo({ id, setup, request }: Pick<RecordedReply, "id" | "setup" | "request">) {
  const recording = RECORDINGS.find((one) => one.id === id);
  expect(recording, "The recording is out of date. Run npm run lab:record").toMatchObject({ setup, request });
  return { type: recording.type, frames: recording.body.split(/(?<=\n\n)/) };
}

test.each(EXCHANGES)("$id", (exchange) => {
  const reports = judgeWire({ api: exchange.api, ...replyTo(exchange) }, exchange.request);
  expect(reports).toMatchObject([{ outcome: "completed" }]);
  expect(kindsOf(...reports)).toEqual(OWN_FAULTS[exchange.id] ?? exchange.kinds);
});

test.each(REPORTS)("$id, through Express", async (report) => {
  const reply = { api: "chat", ...replyTo(report) } as const;
  const engine = await serve((req, res) => req.resume().on("end", () => send(res, reply)));
  await expectCaughtAndRepaired(engine, report);
});
