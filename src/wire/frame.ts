import { parseExact, stringifyExact } from "./exact-json.js";
import { type Json, objectOf, stringOf } from "./json.js";

const LINE_END = /\r\n|\r|\n/;
const isData = (line: string) => line.startsWith("data:");

/** One event, line or body of a reply. It leaves as the bytes that came, unless it is written anew. */
export class Frame {
  /** The input ended before this frame's last line break. */
  isUnterminated = false;

  /** `parsed` is left out for a frame that the fast path took, and is then parsed only if someone asks. */
  constructor(
    public bytes: Buffer,
    readonly isEvent: boolean,
    private parsed?: Json,
  ) {}

  /** Empty if the frame holds no JSON object. */
  get document(): Json {
    this.parsed ??= objectOf(parseExact(this.isEvent ? (this.lines.find(isData)?.slice(5) ?? "") : `${this.bytes}`));
    return this.parsed;
  }

  /** This frame with another document in it. Its `event`, `id` and comments stay. */
  with(document: Json): Frame {
    return this.made(document, this.isEvent ? this.lines.filter((line) => line !== "" && !isData(line)) : []);
  }

  /** A new frame in this one's style. It gets no `id`, since the server could not resume from it. */
  sibling(document: Json): Frame {
    const isNamed = this.isEvent && this.lines.some((line) => line.startsWith("event:"));
    return this.made(document, isNamed && stringOf(document.type) ? [`event: ${document.type}`] : []);
  }

  private get lines(): string[] {
    return this.bytes.toString().split(LINE_END);
  }

  private made(document: Json, fields: string[]): Frame {
    const json = stringifyExact(document);
    const text = this.isEvent ? [...fields, `data: ${json}`, "\n"].join("\n") : `${json}\n`;
    return new Frame(Buffer.from(text), this.isEvent, document);
  }
}
