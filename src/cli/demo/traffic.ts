// The demo's gateway, and its users, who know only what reaches them.
import { createServer, type Server } from "node:http";
import { pipeline } from "node:stream/promises";
import express from "express";
import { FAULTS } from "./engine.js";

const PATH = "/v1/chat/completions";

interface Message {
  content?: string | null;
  tool_calls?: unknown[] | null;
}

export const post = (url: string, body: unknown, send = fetch) =>
  send(url + PATH, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });

type Forward = (req: express.Request, res: express.Response) => Promise<Response>;

export function gateway(forward: Forward, ...middleware: express.RequestHandler[]): Server {
  const app = express().post(PATH, ...middleware, express.json(), async (req, res) => {
    const reply = await forward(req, res);
    res.status(reply.status).type(reply.headers.get("content-type") ?? "text/plain");
    await pipeline(reply.body ?? [], res);
  });
  return createServer(app);
}

/** Whether the user gets some answer to read, or a call to run. */
export async function isAnswered(gatewayUrl: string, request: object): Promise<boolean> {
  const body = await (await post(gatewayUrl, request)).text();
  return (body.match(/\{.*/g) ?? []).some((document) => {
    const [choice]: { delta?: Message; message?: Message }[] = JSON.parse(document).choices;
    const { content, tool_calls } = choice?.delta ?? choice?.message ?? {};
    return Boolean(content?.trim() || tool_calls?.length);
  });
}

/** Asks each model `times` times at once, and says for each user whether an answer came. */
export function askAll(gatewayUrl: string, times: number): Promise<boolean[]> {
  const requests = Array.from({ length: times }, () => FAULTS.map(({ request }) => request));
  return Promise.all(requests.flat().map((request) => isAnswered(gatewayUrl, request)));
}
