// A call as the model wrote it, before the tool's schema is asked.
import type { Json } from "../../wire/json.js";
import type { Cursor } from "./cursor.js";

/** A value whose type the markup leaves to the schema. */
export class Bare {
  constructor(
    readonly text: string,
    /** What the markup says, if anything. */
    readonly isString?: boolean,
  ) {}
}

/** Elements in order, which only the schema makes an object or an array. */
export class Elements {
  constructor(readonly members: [key: string, value: Bare | Elements][]) {}
}

export interface WrittenCall {
  name: string;
  arguments: Json | Elements;
  /** The arguments' text, if it is JSON. */
  source?: string;
  /** The model's own, which its template may need back in the next turn. */
  id?: string;
}

/** A call that is being read. */
export interface CallStart {
  cursor: Cursor;
  /** From the call's opening tag, in the shapes that have it there. */
  name: string;
  id: string | undefined;
  /** Tells that arguments have begun, so that this is a call and not talk of a marker. */
  begin(name?: string): void;
}
