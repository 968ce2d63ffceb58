import type { Json } from "../wire/json.js";
import type { Allowance } from "./allowance.js";
import { type JsonListener, JsonReader } from "./calls/json-reader.js";
import type { Evidence } from "./evidence.js";
import { KeptJson } from "./kept.js";

const NO_LISTENER: JsonListener = { stringStart() {}, stringText() {}, stringEnd() {} };

/** Reads content as JSON for as long as it is JSON. Prose fails at its first word, and costs nothing after. */
export class JsonAnswer {
  private open: { json: JsonReader; kept: KeptJson } | undefined;
  private failure: "not_json" | "too_deep" | undefined;

  constructor(private readonly allowance: Allowance) {}

  push(text: string): void {
    if (this.failure !== undefined || (this.open === undefined && !/[^ \t\r\n]/.test(text))) return;
    this.open ??= { json: new JsonReader(NO_LISTENER), kept: new KeptJson(this.allowance) };
    const { json, kept } = this.open;
    json.push(text);
    if (!json.failed) {
      kept.push(text);
      return;
    }
    this.failure = json.tooDeep ? "too_deep" : "not_json";
    this.open = undefined;
    kept.drop();
  }

  against(schema: Json): Evidence["answerFault"] {
    if (this.failure === "too_deep") this.allowance.noteLimit("the answer is nested too deeply to check");
    if (this.open === undefined) return this.failure === "not_json" ? "not_json" : undefined;
    if (this.open.json.verdict === "invalid") return "unfinished";
    return this.open.kept.breaks(schema, false) ? "breaks_schema" : undefined;
  }
}
