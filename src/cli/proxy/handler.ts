// What stands between the client and the upstream: watching, mending, or asking again.
import type { IncomingMessage } from "node:http";
import { apiOfUrl } from "../../apis/index.js";
import type { Fetch } from "../../hosts/fetch/call.js";
import { type Middleware, middlewareOf } from "../../hosts/node/middleware.js";
import { tapResponse } from "../../hosts/node/tap.js";
import { mendsApi, repairerOf } from "../../repair/repairer.js";
import type { Route } from "../../watch/options.js";
import { Setup } from "../../watch/setup.js";
import { answerThrough } from "./retrying.js";
import { sender } from "./send.js";
import type { Settings } from "./settings.js";
import type { Upstream } from "./upstream.js";

function isMendable({ method, url = "" }: IncomingMessage, { ownRoutes }: Settings): boolean {
  const api = method === "POST" ? (ownRoutes(url) ?? apiOfUrl(url)) : undefined;
  return api !== undefined && mendsApi(api);
}

function passingMiddleware(settings: Settings, cut: AbortSignal): Middleware {
  const { watching, label, labelOf, mending, ownRoutes } = settings;
  const options = { ...watching, upstream: (route: Route) => labelOf(route, label) };
  if (!mending) return middlewareOf(new Setup(options, ownRoutes), tapResponse);
  const mend = repairerOf({ ...options, ...mending }, ownRoutes, cut).middleware();
  return (req, res, next) => {
    // A compressed stream cannot be mended.
    if (isMendable(req, settings)) req.headers["accept-encoding"] = "identity";
    mend(req, res, next);
  };
}

function retryingFetch(settings: Settings, retry: NonNullable<Settings["retry"]>, cut: AbortSignal): Fetch {
  const { upstream, fallback, watching, label, labelOf, mending = { kinds: [] }, ownRoutes } = settings;
  // The longer base first, since one may lie under the other.
  const bases = [upstream, fallback ?? upstream].sort((a, b) => b.base.length - a.base.length);
  const upstreamAt = (url: string): Upstream => bases.find(({ base }) => url.startsWith(`${base}/`)) ?? upstream;
  const redirect =
    fallback && ((request: Request) => new Request(fallback.base + request.url.slice(upstream.base.length), request));
  const options = {
    ...watching,
    ...mending,
    upstream: (route: Route) => labelOf(route, upstreamAt(route.url) === upstream ? label : `${label}-fallback`),
    retry: { ...retry, fallback: redirect },
  };
  return repairerOf(options, ownRoutes, cut).fetch(sender(upstreamAt));
}

/** Once `cut` is aborted, every open reply sends what it holds, and passes from then on. */
export function handlerOf(settings: Settings, cut: AbortSignal): Middleware {
  const pass = passingMiddleware(settings, cut);
  if (!settings.retry?.times) return pass;
  const fetch = retryingFetch(settings, settings.retry, cut);
  return (req, res, next) => {
    const passOn = () => pass(req, res, next);
    if (isMendable(req, settings)) void answerThrough(fetch, settings.upstream.base, req, res, passOn);
    else passOn();
  };
}
