import { type Fetch, fetchMethod } from "../hosts/fetch/call.js";
import type { Middleware } from "../hosts/node/middleware.js";
import { isUncalled, uncalled } from "../hosts/node/misuse.js";
import { mendFetch } from "./fetch.js";
import { Mending } from "./mending.js";
import type { RepairOptions } from "./options.js";
import { mendingMiddleware } from "./rewriter.js";

export interface Repairer {
  /** For Express, Connect or plain `node:http`. It cannot retry. */
  middleware(): Middleware;
  /** Mends, and retries, on the upstream side. By default it wraps the global fetch. */
  fetch(inner?: Fetch): Fetch;
}

/**
 * Watches as `createWatcher()` does, and mends the replies or asks for them again.
 * Mending a misroute can show a user text that the model meant as thought.
 *
 * @example
 * const client = new OpenAI({ fetch: createRepairer({ kinds: [], retry: { times: 2 } }).fetch() });
 */
export function createRepairer(options: RepairOptions = {}): Repairer {
  const mending = new Mending(options);
  return {
    middleware(...args: unknown[]) {
      if (isUncalled(args.slice(1))) return uncalled("repairer.middleware", args);
      if (options.retry)
        throw new TypeError(
          'parsewatch: middleware cannot ask again; for "retry", use createRepairer(options).fetch()',
        );
      return mendingMiddleware(mending);
    },
    fetch: fetchMethod((inner) => mendFetch(mending, inner)),
  };
}

/**
 * Middleware that watches as `parsewatch()` does, and mends the replies.
 *
 * @example
 * app.use(repair({ kinds: ["misroute", "eos_leak"], models: ["deepseek-*"] }));
 */
export function repair(options?: RepairOptions): Middleware;
export function repair(options: RepairOptions = {}, ...rest: unknown[]): Middleware {
  return isUncalled(rest) ? uncalled("repair", [options, ...rest]) : createRepairer(options).middleware();
}
