import { LIMITS } from "./limits.js";
import { Effort } from "./schema/index.js";

/** A reply may keep this many characters without drawing on the process's budget. */
const FREE = 2048;

/** The memory and the steps that checking schemas may use for one reply, over all its choices. */
export class Allowance {
  effort = new Effort();
  /** Why some JSON was not checked against its schema. It is counted as an internal error. */
  unchecked: { reason: "limit" | "memory"; cause: string } | undefined;
  /** Reserves this many more characters from the process's budget, or returns false. */
  hasRoom: (characters: number) => boolean = () => true;
  private characters = 0;
  private room = FREE;
  private wasRefused = false;

  /** False if there is no room. The characters are counted even then, so the caller must still give them back. */
  take(characters: number): boolean {
    this.characters += characters;
    if (this.characters <= this.room) return true;
    if (this.characters > LIMITS.keptJson) return false;
    const room = Math.min(this.characters * 2, LIMITS.keptJson);
    if (this.hasRoom(room - this.room)) this.room = room;
    else this.wasRefused = true;
    return this.room === room;
  }

  giveBack(characters: number): void {
    this.characters -= characters;
  }

  noteLimit(cause: string): void {
    this.unchecked ??= { reason: "limit", cause };
  }

  /** Records that JSON which has a schema was dropped earlier, for lack of room. */
  noteDropped(): void {
    if (this.wasRefused)
      this.unchecked ??= { reason: "memory", cause: "there was no room to check JSON against its schema" };
    else this.noteLimit("the reply's JSON is too large to check against its schema");
  }
}
