// A stand-in for an engine. It replays the bytes that real engines' servers sent for a scripted model.
import { createServer, type Server } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { objectOf } from "../../wire/json.js";
import recordings from "./recordings.json" with { type: "json" };

export const { faults: FAULTS, replica: REPLICA_FAULT } = recordings;

const FIRST_TOKEN_MS = 40;
const TOKEN_MS = 12;

/** `isFaulty` is told which of its model's replies this is, from 1. */
export function replayingEngine(isFaulty: (count: number) => boolean): Server {
  const served = new Map<unknown, number>();
  return createServer(async (req, res) => {
    const { model } = objectOf(await json(req).catch(() => undefined));
    const scenario = [...FAULTS, REPLICA_FAULT].find(({ request }) => request.model === model);
    if (!scenario) return void res.writeHead(404).end();
    const count = (served.get(model) ?? 0) + 1;
    served.set(model, count);
    const { body } = isFaulty(count) ? scenario.faulty : scenario.healthy;
    if (!scenario.request.stream) return void res.writeHead(200, { "content-type": "application/json" }).end(body);
    await sleep(FIRST_TOKEN_MS);
    res.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of body.split(/(?<=\n\n)/)) {
      res.write(event);
      await sleep(TOKEN_MS);
    }
    res.end();
  });
}
