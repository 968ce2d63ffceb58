// What repair would have made of a saved reply. It runs the real repairer, so that the two cannot disagree.
import type { Api } from "../apis/index.js";
import { ReplyJudge } from "../detect/judge.js";
import type { Report } from "../detect/report.js";
import { vocabularyWith } from "../detect/text/vocabulary.js";
import { Reading } from "../watch/reading.js";
import type { TextField } from "../wire/events.js";
import { stringifyExact } from "../wire/exact-json.js";
import { objectOf, stringOf } from "../wire/json.js";
import type { RepairOptions } from "./options.js";
import { createRepairer } from "./repairer.js";

export interface SavedReply {
  api: Api;
  request: unknown;
  /** The body as it came, or its documents in order. */
  body: string | readonly unknown[];
  stream: boolean;
}

export interface MendedChoice {
  reasoning: string;
  content: string;
  calls: { name: string; arguments: string }[];
}

/** Keeps what a client would put together. */
class Assembler extends ReplyJudge {
  private readonly assembled = new Map<number, MendedChoice>();
  private readonly calls = new Map<string, MendedChoice["calls"][number]>();

  of(choice: number): MendedChoice {
    const mended = this.assembled.get(choice) ?? { reasoning: "", content: "", calls: [] };
    this.assembled.set(choice, mended);
    return mended;
  }

  override text(choice: number, field: TextField, text: string): void {
    this.of(choice)[field] += text;
  }

  override callName(choice: number, index: number, name: string): void {
    const call = this.callAt(choice, index);
    if (name !== call.name) call.name += name;
  }

  override callArguments(choice: number, index: number, json: string): void {
    this.callAt(choice, index).arguments += json;
  }

  private callAt(choice: number, index: number) {
    const known = this.calls.get(`${choice} ${index}`);
    const call = known ?? { name: "", arguments: "" };
    if (!known) this.of(choice).calls.push(call);
    this.calls.set(`${choice} ${index}`, call);
    return call;
  }
}

function responseOf({ api, body, stream }: SavedReply): Response {
  const isEvents = stream && api !== "ollama";
  function framed(document: unknown): string {
    // Anthropic's client skips an event that has no name, so such a stream would break its protocol.
    const name = /^[\w.]+$/.exec(stringOf(objectOf(document).type))?.[0];
    const json = stringifyExact(document);
    return isEvents ? `${name ? `event: ${name}\n` : ""}data: ${json}\n\n` : `${json}\n`;
  }
  const type = isEvents ? "text/event-stream" : stream ? "application/x-ndjson" : "application/json";
  return new Response(typeof body === "string" ? body : body.map(framed).join(""), {
    headers: { "content-type": type },
  });
}

/** For each choice, its report under repair, and what the client would have got. Nothing is sent anywhere. */
export function previewerOf(options: RepairOptions) {
  let api: Api | undefined;
  let reports: Report[] = [];
  const onReport = (report: Report) => reports.push(report);
  const repairer = createRepairer({ ...options, metrics: "otel", match: () => api, onReport });

  /** Await each call before the next. */
  return async (saved: SavedReply): Promise<{ report: Report; mended: MendedChoice }[]> => {
    [api, reports] = [saved.api, []];
    const fetch = repairer.fetch(async () => responseOf(saved));
    const response = await fetch("http://localhost/", { method: "POST", body: JSON.stringify(saved.request) });
    const assembler = new Assembler(vocabularyWith(), () => 0);
    const reading = new Reading(saved.api, assembler, response.headers.get("content-type") ?? "");
    reading.write(await response.text());
    reading.end("unknown");
    // A reply is reported only after its last bytes have gone out.
    await new Promise(setImmediate);
    return reports.map((report) => ({ report, mended: assembler.of(report.choice) }));
  };
}
