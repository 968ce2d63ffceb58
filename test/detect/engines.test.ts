// The fixture holds replies of real vLLM, SGLang and Dynamo front ends to scripted tokens. It is model-labelled.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { judgeWire, kindsOf } from "../support/judge.js";

const RECORDS = gunzipSync(readFileSync(new URL("../fixtures/engine-verdicts.jsonl.gz", import.meta.url)))
  .toString()
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

test.each(RECORDS)("$id", ({ api, content_type, body, request, outcomes, expect: expected, allow }) => {
  const reports = judgeWire({ api, type: content_type, frames: [body] }, request);
  const kinds: string[] = kindsOf(...reports);
  const wanted = expected.map((either: string) => either.split("|"));
  expect(outcomes).toContain(reports[0].outcome);
  expect(wanted.filter((either) => !either.some((kind) => kinds.includes(kind)))).toEqual([]);
  expect(kinds.filter((kind) => ![...wanted.flat(), ...allow].includes(kind))).toEqual([]);
});
