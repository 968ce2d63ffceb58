// What stands between the client and the upstream: watching, mending, or asking again.
import type { IncomingMessage } from "node:http";
import { apiOfUrl } from "../../apis/index.js";
import { type Middleware, middlewareOf } from "../../hosts/node/middleware.js";
import { tapResponse } from "../../hosts/node/tap.js";
import { Mending, mendsApi } from "../../repair/mending.js";
import { mendingMiddleware } from "../../repair/rewriter.js";
import type { Route } from "../../watch/options.js";
import { Setup } from "../../watch/setup.js";
import { answerWithRetries } from "./retrying.js";
import type { Settings } from "./settings.js";

function isMendable({ method, url = "" }: IncomingMessage, { ownRoutes }: Settings): boolean {
  return method === "POST" && mendsApi(ownRoutes(url) ?? apiOfUrl(url));
}

/** One base may lie under the other, so the longer one that fits decides. */
function goesToFallback(url: string, { upstream, fallback }: Settings): boolean {
  if (fallback === undefined || !url.startsWith(`${fallback.base}/`)) return false;
  return fallback.base.length > upstream.base.length || !url.startsWith(`${upstream.base}/`);
}

/** Once `shutdown` is aborted, every open reply sends what it holds, and nothing more is mended or retried. */
export function handlerOf(settings: Settings, shutdown: AbortSignal): Middleware {
  const { watching, label, labelOf, mending: repair, retry, ownRoutes } = settings;
  const upstream = (route: Route) => labelOf(route, goesToFallback(route.url, settings) ? `${label}-fallback` : label);
  if (!repair && !retry?.times) return middlewareOf(new Setup({ ...watching, upstream }, ownRoutes), tapResponse);

  const mending = new Mending({ ...watching, upstream, ...(repair ?? { kinds: [] }), retry }, ownRoutes, shutdown);
  const pass = repair ? mendingMiddleware(mending) : middlewareOf(mending.setup, tapResponse);
  return (req, res, next) => {
    const passOn = () => pass(req, res, next);
    if (!isMendable(req, settings)) return passOn();
    // A compressed stream cannot be mended.
    if (repair) req.headers["accept-encoding"] = "identity";
    if (mending.retry) void answerWithRetries(mending, settings, req, res, passOn);
    else passOn();
  };
}
