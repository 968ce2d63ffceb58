// Keeps a call's arguments or a JSON answer until the reply ends, to check it against the request's schema.
import { type Json, parseJson } from "../wire/json.js";
import type { Allowance } from "./allowance.js";
import { checkSchema, wrapperKey } from "./schema/index.js";

/** A token costs many times its length as a string of its own, so this many are joined into one. */
const PIECES = 64;

export class KeptJson {
  private joined = "";
  /** Undefined once the text is given up. */
  private pieces: string[] | undefined = [];
  private length = 0;
  private verdict: { schema: Json; length: number; breaks: boolean } | undefined;

  constructor(private readonly allowance: Allowance) {}

  get text(): string | undefined {
    if (this.pieces === undefined) return undefined;
    if (this.pieces.length > 0) this.joined += this.pieces.splice(0).join("");
    return this.joined;
  }

  push(piece: string): void {
    if (this.pieces === undefined) return;
    this.length += piece.length;
    if (!this.allowance.take(piece.length)) this.drop();
    else if (this.pieces.push(piece) === PIECES) this.joined += this.pieces.splice(0).join("");
  }

  drop(): void {
    if (this.pieces !== undefined) this.allowance.giveBack(this.length);
    this.pieces = undefined;
    this.joined = "";
  }

  /** The text must be valid JSON. Arguments in a needless wrapper break their schema too. The result is cached. */
  breaks(schema: Json, isArguments: boolean): boolean {
    const { verdict, length } = this;
    if (verdict?.schema === schema && verdict.length === length) return verdict.breaks;
    const breaks = Object.keys(schema).length > 0 && this.check(schema, isArguments);
    this.verdict = { schema, length, breaks };
    return breaks;
  }

  private check(schema: Json, isArguments: boolean): boolean {
    const { text, allowance } = this;
    const { effort } = allowance;
    if (text === undefined) {
      allowance.noteDropped();
      return false;
    }
    const value = parseJson(text);
    if (checkSchema(schema, value, effort) === "breaks") return true;
    if (effort.isSpent) allowance.noteLimit("a schema is too costly to check");
    return isArguments && wrapperKey(schema, value, effort) !== undefined;
  }
}
