import type { RequestFacts } from "../../apis/request.js";
import { parseJson, stringOf } from "../../wire/json.js";
import type { Allowance } from "../allowance.js";
import { CumulativeCheck } from "../cumulative.js";
import type { CallEvidence } from "../evidence.js";
import { KeptJson } from "../kept.js";
import { detached, LIMITS } from "../limits.js";
import { LoopFinder } from "../loops/finder.js";
import { artifactInJson } from "../text/pieces.js";
import { UnicodeCheck } from "../text/unicode.js";
import type { Vocabulary } from "../text/vocabulary.js";
import { JsonReader } from "./json-reader.js";
import { StringEdges } from "./string-edges.js";

const LONGEST_NAME = 512;
/** As Python's JSON writes U+FFFD. */
const ESCAPED_REPLACEMENT = /(?<!\\)\\ufffd/;

/** An id may have a whole signature in it, before or after the part that tells it from others. */
const shortened = (id: string) => (id.length <= 128 ? id : detached(id.slice(0, 64) + id.slice(-64)));

/** The length of arguments without the spaces and escapes that a second serialisation may change. */
function plainLength(json: unknown): number {
  const value = typeof json === "string" ? parseJson(json.trim() || "{}") : (json ?? {});
  try {
    return value === undefined ? (json as string).length : JSON.stringify(value).length;
  } catch {
    return 0; // nested too deeply, which passes a limit elsewhere
  }
}

/** Compares total lengths only. Arguments that were too large to keep are taken to be the same. */
export function haveSameArguments(streamed: readonly CallReader[], repeated: readonly unknown[]): boolean {
  if (streamed.length !== repeated.length) return false;
  const sum = <T>(list: readonly T[], size: (one: T) => number) => list.reduce((all, one) => all + size(one), 0);
  if (sum(streamed, ({ length }) => length) === sum(repeated, (json) => stringOf(json).length)) return true;
  const texts = streamed.map((call) => call.arguments);
  return texts.includes(undefined) || sum(texts, plainLength) === sum(repeated, plainLength);
}

/** Follows one tool call, and validates its arguments as they come. */
export class CallReader {
  /** The arguments' length. */
  length = 0;
  readonly loops = new LoopFinder();
  private name = "";
  private id: string | undefined;
  private readonly unicode = new UnicodeCheck();
  private readonly cumulative = new CumulativeCheck();
  private readonly kept: KeptJson;
  /** Dropped once the value is whole. */
  private open: { json: JsonReader; edges: StringEdges } | undefined;
  private validity: CallEvidence["arguments"] = "empty";
  private stray: CallEvidence["stray"];
  private closed = false;
  private namedAgain = false;
  private sharesIndex = false;

  constructor(
    private readonly vocabulary: Vocabulary,
    allowance: Allowance,
  ) {
    this.kept = new KeptJson(allowance);
  }

  addId(id: string, opens: boolean): void {
    if (!this.id) this.id = shortened(id);
    else if (opens && id !== "" && shortened(id) !== this.id) this.sharesIndex = true;
  }

  addName(piece: string): void {
    this.namedAgain ||= this.closed && piece !== "";
    // Some servers send the whole name again in every delta.
    if (piece !== this.name) this.name = detached((this.name + piece).slice(0, LONGEST_NAME));
  }

  /** False if the arguments are now too long or too deep. */
  addArguments(text: string): boolean {
    this.length += text.length;
    if (this.length > LIMITS.toolArguments) return false;
    this.unicode.push(text);
    this.loops.push(text);
    this.cumulative.push(text);
    this.kept.push(text);
    if (this.closed) {
      if (/[^ \t\r\n]/.test(text)) {
        this.sharesIndex ||= this.namedAgain && this.validity !== "invalid" && text.trimStart().startsWith("{");
        this.validity = "invalid";
      }
      return true;
    }
    if (this.open === undefined) {
      const edges = new StringEdges(this.vocabulary);
      this.open = { json: new JsonReader(edges), edges };
    }
    const { json } = this.open;
    json.push(text);
    if (json.done || json.failed) this.close();
    return !json.tooDeep;
  }

  /** Undefined if they were too large to keep. */
  get arguments(): string | undefined {
    return this.kept.text;
  }

  /** For a call that has ended. */
  get isWhole(): boolean {
    this.close();
    return this.length > 0 && this.validity !== "invalid";
  }

  equals(other: CallReader): boolean {
    if (this.name !== other.name || this.length !== other.length) return false;
    const { text } = this.kept;
    return text !== undefined && text === other.kept.text;
  }

  evidence(request: RequestFacts, completed: boolean): CallEvidence {
    this.close();
    const { name, id, stray } = this;
    const json = this.kept.text ?? "";
    const tool = completed ? request.tool(name) : undefined;
    // Where the tool plainly requires arguments, `{}` is malformed instead.
    const isJudged = this.validity === "valid" || (!tool?.requiresArguments && /^\s*\{\s*\}\s*$/.test(json));
    return {
      name,
      id,
      arguments: this.validity,
      breaksSchema: tool !== undefined && isJudged && this.kept.breaks(tool.schema, true),
      breaksProtocol: this.sharesIndex || this.cumulative.found,
      stray,
      artifact: artifactInJson(json),
      brokenAt: this.unicode.offset(!completed) ?? ESCAPED_REPLACEMENT.exec(json)?.index,
    };
  }

  private close(): void {
    if (this.open === undefined) return;
    this.validity = this.open.json.verdict;
    this.stray = this.open.edges.stray;
    this.open = undefined;
    this.closed = true;
  }
}
