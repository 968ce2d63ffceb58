import { detached } from "../limits.js";
import { firstVisible, lastVisible } from "../text/characters.js";
import { type JsonListener, JsonReader } from "./json-reader.js";

const NAME_KEYS = new Set(["name", "tool_name", "tool", "function", "function_name", "recipient_name"]);
const ARGUMENT_KEYS = new Set(["arguments", "parameters", "args", "params", "input"]);
/** Their value holds the call, as in `{"tool_calls":[{"function":{…}}]}`. */
const WRAPPER_KEYS = new Set(["function", "function_call", "tool_call", "tool_calls", "tool_uses"]);
const OTHER_KEYS = new Set(["type", "id", "index", "tool_call_id", "role", "content"]);
const HEAD = 128;

/** Calls that are not JSON as a whole: how each starts, with the tool's name, and what its last character may be. */
const FORMS: [head: RegExp, last: RegExp][] = [
  [/^\[\s*([\w.-]+)\((?!.*\)\]\()\s*\w+ ?=/, /./], // Llama's Python, which prose may follow; not a link
  [/^\[\s*([\w.-]+)\(\)/, /]/],
  [/^([\w.-]+)\(\s*(?:\w+ ?=|\{")/, /\)/], // OLMo's, once its tokens are stripped
  [/^(?:```|<)tool_code>?\s*(?:print\()?(?:default_api\.)?([\w.-]+)\(/, /[`>]/], // Gemini's and Gemma 3's
  [/^\[(?:Calling tool|Tool call): ([\w.-]+)\(/i, /]/], // an earlier call, as some servers show it to the model
  [/^call:([\w.-]+)\{/, /}/], // Gemma's, likewise
  [/^function ?([\w.-]+)\n```json\n\{/, /`/], // DeepSeek V3's
  [/^\[\s*\{\s*"([\w.-]+)"\s*:\s*\{/, /]/], // Apertus's
  [/^(?:>>>)?([\w.-]+)(?::\d+)?\s?\{\s*["}]/, /}/], // Mistral's, Kimi's and Functionary's
  [/^function call\s*\{\s*"name"\s*:\s*"([\w.-]+)"/, /}/], // GigaChat's
  // JSON in a tag that the model made up.
  [/^[<[＜][\w|｜▁]+[>\]＞]\s*\{\s*(?:"id"\s*:\s*"[^"]*",\s*)?"name"\s*:\s*"([\w.-]+)"\s*,\s*"arguments"/, /[>\]}＞]/],
];
/** The start of a call whose JSON broke before its arguments began, or that has Python's quotes. */
const BROKEN = /^[[\s]*\{\W*(?:type\W+function\W+)?name\W+?([\w.-]+)\W+(?:arguments|parameters)\b/;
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
    this.headFits ??= BROKEN.test(this.head) || FORMS.some(([head]) => head.test(this.head));
    this.possible = this.headFits;
  }

  /** The tool that the content calls. */
  get tool(): string | undefined {
    if (!this.possible || this.head === "") return undefined;
    // More JSON may follow the first call: parallel calls come one to a line, or between semicolons.
    const endsAsJson = !this.json.failed || JSON_END.test(this.last);
    if (this.hasCallKeys && this.name !== "") return endsAsJson ? this.name : undefined;
    const broken = !this.json.hadValue && !this.hasArguments && endsAsJson ? BROKEN.exec(this.head)?.[1] : undefined;
    return broken ?? FORMS.map(([head, last]) => (last.test(this.last) ? head.exec(this.head)?.[1] : "")).find(Boolean);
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
