import type { IncomingMessage, ServerResponse } from "node:http";
import { diag } from "@opentelemetry/api";
import client from "prom-client";
import type { AnyRegistry } from "../telemetry/sinks.js";
import { advise } from "../watch/advice.js";
import * as check from "../watch/validate.js";
import { isObject } from "../wire/json.js";
import { isNodeResponse } from "./node/misuse.js";

type Options = AnyRegistry | { registry?: AnyRegistry };
type Handler = (req: IncomingMessage, res: ServerResponse) => Promise<void>;

const WRONG_HOST =
  "metricsHandler() takes Node's (req, res). In another framework, answer with prom-client's " +
  "`await register.metrics()`, and `register.contentType` as the content type.";

/** The registries for which a handler has been made. */
export const served = new WeakSet<AnyRegistry>();

/** Throwing fails only the scrape, and the framework may not log the error, so this also warns. */
function refuse(message: string): never {
  advise(message);
  throw new TypeError(`parsewatch: ${message}`);
}

/**
 * Serves a prom-client registry, by default the global one. Give it the registry, or `{ registry }`.
 *
 * @example
 * app.get("/metrics", metricsHandler());
 */
export function metricsHandler(options?: Options): Handler;
export function metricsHandler(options: Options = {}, uncalledWith?: unknown): Handler {
  if (isNodeResponse(uncalledWith)) refuse('metricsHandler must be called: app.get("/metrics", metricsHandler())');
  const given = isObject(options) && "getSingleMetric" in options ? { registry: options } : options;
  check.fields({ registry: check.registry })(given, "");
  const { registry = client.register } = given as { registry?: AnyRegistry };
  served.add(registry);
  return async (_req, res) => {
    if (!isNodeResponse(res)) refuse(WRONG_HOST);
    try {
      const text = await registry.metrics();
      res.writeHead(200, { "content-type": registry.contentType }).end(text);
    } catch (error) {
      diag.error("parsewatch: the metrics could not be collected", error);
      if (!res.headersSent)
        res.writeHead(500, { "content-type": "text/plain" }).end("The metrics could not be collected.\n");
    }
  };
}
