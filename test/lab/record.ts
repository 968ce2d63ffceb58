// `npm run lab:record`: writes the engines' replies, which test/engine/recordings.test.ts replays.
import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { PATHS } from "../support/replies.js";
import { withEngine } from "./engine.js";
import { EXCHANGES, RECORDINGS_FILE, type RecordedReply } from "./recordings.js";
import { REPORTS } from "./reports.js";

const ALL = [...EXCHANGES, ...REPORTS.map((report) => ({ ...report, api: "chat" }))];

async function record(url: string, { id, setup, api, request }: (typeof ALL)[number]): Promise<RecordedReply> {
  const headers = { "content-type": "application/json" };
  const response = await fetch(url + PATHS[api], { method: "POST", headers, body: JSON.stringify(request) });
  const body = await response.text();
  if (!response.ok) throw new Error(`${id}: the engine answered ${response.status}: ${body}`);
  return { id, setup, request, type: response.headers.get("content-type"), body };
}

let lines = "";
for (const setup of new Set(ALL.map(({ setup }) => JSON.stringify(setup)))) {
  console.error(`Recording ${setup}`);
  await withEngine(JSON.parse(setup), async (url) => {
    for (const exchange of ALL.filter((one) => JSON.stringify(one.setup) === setup)) {
      lines += `${JSON.stringify(await record(url, exchange))}\n`;
    }
  });
}
writeFileSync(RECORDINGS_FILE, gzipSync(lines, { level: 9 }));
