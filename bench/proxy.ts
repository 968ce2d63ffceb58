// What the command line's proxy adds to a healthy stream on loopback: time to its first and last token, and CPU.
import { fork } from "node:child_process";
import { once } from "node:events";
import { Agent, type IncomingMessage, request, type ServerResponse } from "node:http";
import { cpuOfChild, listen, median, paired, printTable, rounds } from "./measure.js";
import { bytes, CHAT, chat, REQUEST } from "./streams.js";

const MAIN = new URL("../dist/cli/main.js", import.meta.url);
const TELLS_CPU = 'data:text/javascript,process.on("message", () => process.send(process.cpuUsage()))';
const TOKENS = 500;
const STREAMS = 64;
const FRAMES = bytes(chat(TOKENS));
/** The role comes with the first token, and the finish and the end mark with the last. */
const STEPS = [Buffer.concat(FRAMES.slice(0, 2)), ...FRAMES.slice(2, -3), Buffer.concat(FRAMES.slice(-3))];

/** The engine's replies, in the order in which their requests came. */
let replies: ServerResponse[] = [];
const engine = await listen((req, res) => {
  replies.push(res.setHeader("content-type", "text/event-stream"));
  req.resume().on("end", () => res.write(STEPS[0]));
});
const agent = new Agent({ keepAlive: true });

async function proxyWith(name: string, flags: string[]) {
  const args = ["proxy", "--upstream", engine, "--port", "0", "--metrics-port", "0", ...flags];
  const child = fork(MAIN, args, { execArgv: ["--import", TELLS_CPU], stdio: ["ignore", "pipe", "inherit", "ipc"] });
  const [line] = await once(child.stdout as NodeJS.ReadableStream, "data");
  return { name, child, url: /http:\S+/.exec(`${line}`)?.[0] as string };
}

const proxies = [
  await proxyWith("The proxy", []),
  await proxyWith("With `--repair`", ["--repair"]),
  await proxyWith("With `--repair --retry 2`", ["--repair", "--retry", "2"]),
];

/** In milliseconds. The engine sends each stream a token as soon as all have had the one before, or it is plainly held. */
async function timesThrough(url: string, streams: number): Promise<{ first: number; last: number }> {
  replies = [];
  const start = performance.now();
  const clients = await Promise.all(
    Array.from({ length: streams }, async () => {
      const req = request(url + CHAT, { method: "POST", agent }).end(JSON.stringify(REQUEST));
      const [client] = (await once(req, "response")) as [IncomingMessage];
      await once(client.resume(), "data");
      return client;
    }),
  );
  const allGet = (event: string) => Promise.all(clients.map((client) => once(client, event)));
  const first = performance.now() - start;
  for (const step of STEPS.slice(1, -1)) {
    for (const reply of replies) reply.write(step);
    // Repair holds what may be the start of a marker.
    if (!step.includes("<")) await allGet("data");
  }
  const sent = performance.now();
  for (const reply of replies) reply.end(STEPS.at(-1));
  await allGet("end");
  return { first, last: performance.now() - sent };
}

async function cpuForToken({ child, url }: (typeof proxies)[number]): Promise<number> {
  const before = await cpuOfChild(child);
  await timesThrough(url, STREAMS);
  return ((await cpuOfChild(child)) - before) / (STREAMS * TOKENS);
}

const cpus = await rounds(21, ...proxies.map((proxy) => () => cpuForToken(proxy)));
const urls = [engine, ...proxies.map(({ url }) => url)];
const [direct = [], ...times] = await rounds(30, ...urls.map((url) => () => timesThrough(url, 1)));
const rows = proxies.map(({ name }, index) => {
  const added = (key: "first" | "last") =>
    median((times[index] ?? []).map((one, round) => one[key] - (direct[round]?.[key] as number))).toFixed(2);
  const cpu = cpus[index] ?? [];
  const ratio = paired(cpu, cpus[0] ?? [], (ours, watching) => ours / watching);
  return [name, added("first"), added("last"), median(cpu).toFixed(0), ratio.toFixed(2)];
});
for (const { child } of proxies) child.kill("SIGKILL");
const head = ["Between client and engine", "First token, ms later", "Last token, ms later"];
printTable([...head, `CPU for a token at ${STREAMS} streams, µs`, "Against watching"], rows);
process.exit();
