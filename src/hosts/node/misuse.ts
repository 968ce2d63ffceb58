// Middleware that is attached wrongly warns how to attach it, and lets the request go on unwatched.

import { advise } from "../../watch/advice.js";
import { objectOf } from "../../wire/json.js";

interface Host {
  name: string;
  /** Gets the first argument that the framework passes to a middleware. */
  recognises(first: Record<string, unknown>): boolean;
  /** How it calls `watch`, the middleware. */
  recipe: string;
}

const has = (value: unknown, method: string) => typeof objectOf(value)[method] === "function";

const HOSTS: Host[] = [
  {
    name: "Fastify",
    recognises: (first) => has(first, "addHook") || has(first.server, "addHook"),
    recipe: 'app.addHook("onRequest", (request, reply, done) => watch(request.raw, reply.raw, done))',
  },
  {
    name: "Hono",
    recognises: (context) => has(context.req, "param") && has(context, "json"),
    recipe: "app.use((c, next) => { watch(c.env.incoming, c.env.outgoing); return next(); })",
  },
  {
    name: "Koa",
    recognises: (context) => has(context, "throw") && has(context.res, "writeHead"),
    recipe: "app.use((ctx, next) => { watch(ctx.req, ctx.res); return next(); })",
  },
  {
    name: "hapi",
    recognises: (request) => has(request.server, "ext"),
    recipe: 'server.ext("onRequest", ({ raw }, h) => { watch(raw.req, raw.res); return h.continue; })',
  },
];

export const isNodeResponse = (res: unknown) => has(res, "writeHead");

const hostOf = ([first]: readonly unknown[]) => HOSTS.find(({ recognises }) => recognises(objectOf(first)));

/** Not a `Request`: a server's handler gets one too, and fetching it would call the server itself. */
const isFetchCall = ([input]: readonly unknown[]) => typeof input === "string" || input instanceof URL;

/** Does what the caller needs to go on: `next` or `done` comes last, and hapi wants a token back. */
function stepAside(args: readonly unknown[]): unknown {
  const next = args.findLast((arg) => typeof arg === "function");
  // An Express app is a function too, but only ever comes first.
  if (next && next !== args[0]) return next();
  return isFetchCall(args) ? fetch(...(args as Parameters<typeof fetch>)) : objectOf(args[1]).continue;
}

function adviceFor(args: readonly unknown[], made: string): string {
  const host = hostOf(args);
  if (host) return `For ${host.name}, write: const watch = ${made}; ${host.recipe}`;
  if (isNodeResponse(args[1])) return `Call it: app.use(${made})`;
  return (
    `It takes Node's (req, res, next), as in app.use(${made}). ` +
    "For a client's `fetch` option or a web-standard handler, use createWatcher().fetch()."
  );
}

/** For middleware that was called with something other than Node's request and response. */
export function misattached(args: readonly unknown[]): unknown {
  advise(`the middleware is attached wrongly, and watches nothing. ${adviceFor(args, "parsewatch()")}`);
  return stepAside(args);
}

/** Whether a function that makes middleware is itself being called as middleware. `rest` follows its own parameters. */
export const isUncalled = (rest: readonly unknown[]) =>
  isNodeResponse(rest[0]) || rest.some((arg) => typeof arg === "function");

/** `name` is the function's, as in `app.use(parsewatch)`. Its caller expects no middleware, whatever the types say. */
export function uncalled(name: string, args: readonly unknown[], made = `${name}()`): never {
  advise(`${name} is attached without being called, and watches nothing. ${adviceFor(args, made)}`);
  return stepAside(args) as never;
}

/** The same for a client's `fetch` option, whose caller expects a reply. */
export function uncalledFetch(input: string | URL | Request, init: RequestInit): never {
  advise("watcher.fetch is attached without being called, and watches nothing. Call it: `fetch: watcher.fetch()`");
  return fetch(input, init) as never;
}
