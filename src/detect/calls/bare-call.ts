import {
  ARGUMENT_KEYS,
  BROKEN_JSON_CALL,
  NAME_KEYS,
  OTHER_KEYS,
  UNMARKED_CALLS,
  WRAPPER_KEYS,
} from "../../dialects/forms.js";
import { detached } from "../limits.js";
import { firstVisible, lastVisible } from "../text/characters.js";
import { type JsonListener, JsonReader } from "./json-reader.js";

/** How much of the start of the content is kept, to be matched against the forms. */
const HEAD = 128;
const JSON_END = /[}\]"]/;

/** Recognises content that is nothing but a tool call, in a form that has no marker. */
export class BareCall implements JsonListener {
  /** False once the content cannot be one, which is mostly within its first line. */
  possible = true;
  private head = "";
  private headFits: boolean | undefined;
  private last = "";
  private readonly json = new JsonReader(this);
  private reading: "key" | "name" | undefined;
  private text = "";
  private key = "";
  /** How many objects deep the keys are the call's own, and not those of its arguments. */
  private depth = 1;
  private objects = 0;
  private name = "";
  private hasArguments = false;
  private foreign = false;

  push(text: string, from: number, to: number): void {
    const start = this.head === "" ? firstVisible(text, from, to) : from;
    if (start === to) return;
    if (this.head.length < HEAD)
      this.head += detached(text.slice(start, Math.min(to, start + HEAD - this.head.length)));
    const last = lastVisible(text, start, to);
    if (last >= start) this.last = text.charAt(last);
    this.json.push(text, start, to);
    if (this.head.length < HEAD || this.hasCallKeys || !(this.json.failed || this.foreign)) return;
    this.headFits ??= BROKEN_JSON_CALL.test(this.head) || UNMARKED_CALLS.some(([head]) => head.test(this.head));
    this.possible = this.headFits;
  }

  /** The tool that the content calls. */
  get tool(): string | undefined {
    if (!this.possible || this.head === "") return undefined;
    // More JSON may follow the first call: parallel calls come one to a line, or between semicolons.
    const endsAsJson = !this.json.failed || JSON_END.test(this.last);
    if (this.hasCallKeys && this.name !== "") return endsAsJson ? this.name : undefined;
    const broken =
      !this.json.hadValue && !this.hasArguments && endsAsJson ? BROKEN_JSON_CALL.exec(this.head)?.[1] : undefined;
    return (
      broken ??
      UNMARKED_CALLS.map(([head, last]) => (last.test(this.last) ? head.exec(this.head)?.[1] : "")).find(Boolean)
    );
  }

  stringStart(isKey: boolean, objects: number): void {
    this.text = "";
    this.objects = objects;
    if (objects === 0 || objects > this.depth) this.reading = undefined;
    else if (isKey) this.reading = "key";
    else this.reading = NAME_KEYS.has(this.key) && this.name === "" ? "name" : undefined;
  }

  stringText(text: string): void {
    if (this.reading && this.text.length < HEAD) this.text += text.slice(0, HEAD - this.text.length);
  }

  stringEnd(): void {
    if (this.reading === "name") this.name = this.text;
    if (this.reading !== "key") return;
    this.key = this.text;
    this.depth = this.objects + (WRAPPER_KEYS.has(this.key) ? 1 : 0);
    // Any other key, such as `description`, makes it a tool's definition or plain data.
    if (ARGUMENT_KEYS.has(this.key)) this.hasArguments = true;
    else if (![NAME_KEYS, WRAPPER_KEYS, OTHER_KEYS].some((keys) => keys.has(this.key))) this.foreign = true;
  }

  private get hasCallKeys(): boolean {
    return this.hasArguments && !this.foreign;
  }
}
