// A real Chromium, whose own DevTools write the HAR file, as "Export HAR" does.
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { freePort, scratch, until } from "../support/gateway.js";

const FLAGS = [
  "--headless",
  "--disable-gpu",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--remote-debugging-pipe",
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];

const REQUESTS = `(await import("./models/logs/logs.js")).NetworkLog.NetworkLog.instance().requests()`;
const EXPORT = `
  const { Writer } = await import("./models/har/har.js");
  const { Progress } = await import("./core/common/common.js");
  let text = "";
  const file = { write: async (part) => void (text += part), close: async () => {} };
  await Writer.Writer.write(file, ${REQUESTS}, { sanitize: true }, new Progress.Progress());
  return text;`;

/** The DevTools protocol on a pipe: JSON messages, each ended by a NUL. */
function protocolOn(input: Writable, output: Readable) {
  const answers = new Map();
  let rest = "";
  let sent = 0;
  output.setEncoding("utf8").on("data", (text) => {
    const messages = (rest + text).split("\0");
    rest = messages.pop();
    for (const message of messages.map((json) => JSON.parse(json))) answers.set(message.id, message);
  });
  return async (method: string, params: object, sessionId?: string) => {
    const id = ++sent;
    input.write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    const { result, error } = await until(() => answers.get(id));
    if (error || result.exceptionDetails) throw new Error(JSON.stringify(error ?? result.exceptionDetails));
    return result;
  };
}

/** Opens `origin` with DevTools on it, posts each request from the page, and exports them all. */
export async function harOf(origin: string, requests: { path: string; body: object }[]): Promise<string> {
  const host = `127.0.0.1:${await freePort()}`;
  const own = [
    `--user-data-dir=${scratch()}`,
    `--remote-debugging-port=${host.split(":")[1]}`,
    `--remote-allow-origins=http://${host}`,
  ];
  const browser = spawn("chromium", [...FLAGS, ...own], { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
  const call = protocolOn(browser.stdio[3] as Writable, browser.stdio[4] as Readable);

  async function open(url: string) {
    const { targetId } = await call("Target.createTarget", { url });
    const { sessionId } = await call("Target.attachToTarget", { targetId, flatten: true });
    const run = async (code: string) => {
      const params = { expression: `(async () => { ${code} })()`, awaitPromise: true, returnByValue: true };
      return (await call("Runtime.evaluate", params, sessionId)).result.value;
    };
    await until(() => run(`return location.protocol === "http:"`).catch(() => false));
    return { targetId, run };
  }

  try {
    const page = await open(origin);
    const tools = await open(`http://${host}/devtools/inspector.html?ws=${host}/devtools/page/${page.targetId}`);
    const logged = (test: string) => tools.run(`return ${REQUESTS}.filter((request) => ${test}).length`);
    await until(() => page.run(`await fetch("/")`).then(() => logged("true").catch(() => 0)));
    for (const { path, body } of requests) {
      const init = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
      await page.run(`await (await fetch(${JSON.stringify(path)}, ${JSON.stringify(init)})).text()`);
    }
    await until(async () => (await logged(`request.finished && request.requestMethod === "POST"`)) === requests.length);
    return await tools.run(EXPORT);
  } finally {
    browser.kill();
    await once(browser, "close");
  }
}
