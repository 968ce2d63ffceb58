// What an Express gateway must make of a report. The engine behind it is live, or a recording.
import { SpanStatusCode } from "@opentelemetry/api";
import express from "express";
import { createProxyMiddleware } from "http-proxy-middleware";
import OpenAI from "openai";
import { expect } from "vitest";
import { parsewatch } from "../../src/index.js";
import { repair } from "../../src/repair/index.js";
import { observer, serve } from "../support/gateway.js";
import { kindsOf } from "../support/judge.js";
import { startSdk } from "../support/sdk.js";
import type { EngineReport } from "./reports.js";

async function ask(url: string, request) {
  const { completions } = new OpenAI({ baseURL: `${url}/v1`, apiKey: "none", maxRetries: 0 }).chat;
  const parts = [];
  const reply = await (request.stream
    ? completions
        .stream(request)
        .on("chunk", ({ choices }) => parts.push({ ...choices[0]?.delta }))
        .finalChatCompletion()
    : completions.create(request));
  const { message } = reply.choices[0];
  const reasoning = (request.stream ? parts : [message]).map((part) => part.reasoning ?? part.reasoning_content);
  return {
    content: message.content?.trim() ?? "",
    calls: (message.tool_calls ?? []).map((call) => [call.function.name, JSON.parse(call.function.arguments)]),
    hasMarkerInReasoning: /think>|｜/.test(reasoning.join("")),
  };
}

export async function expectCaughtAndRepaired(engineUrl: string, { request, kinds, meant }: EngineReport) {
  const { named } = startSdk();
  const sound = { ...meant, hasMarkerInReasoning: false };
  for (const middleware of [parsewatch, repair]) {
    const { options, take, total } = observer();
    const url = await serve(express().use(middleware(options), createProxyMiddleware({ target: engineUrl })));

    const received = await ask(url, request);
    if (middleware === repair || kinds.length === 0) expect(received).toEqual(sound);
    else expect(received).not.toEqual(sound);

    expect(kindsOf(...(await take()))).toEqual(kinds);
    expect(await total("responses_total")).toBe(1);
    expect((await total("anomalies_total")) ?? 0).toBe(kinds.length);
    for (const kind of kinds) expect(await total("anomalies_total", { kind })).toBe(1);
  }

  const spans = named("parsewatch.response");
  const anomalies = spans.map(({ attributes }) => (attributes["parsewatch.anomalies"] ?? []).toSorted());
  expect(anomalies).toEqual([kinds, kinds]);
  expect(spans[0].status.code === SpanStatusCode.ERROR).toBe(kinds.length > 0);
}
