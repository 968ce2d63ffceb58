import type { ReplyEvents, TextField } from "../events.js";
import { decode, view } from "./scratch.js";
import type { Template } from "./template.js";

const QUOTE = 0x22;
const STEP = 8;
export const BATCH_BYTES = 4096;
/** This many visible tokens of a run go on one by one: a phase starts at the first that is not part of a marker. */
export const UNBATCHED_TOKENS = 8;

/** Where a frame's text goes. A call's arguments have no field. */
export interface Target {
  choice: number;
  field: TextField | undefined;
  call: number;
}

export const isSameTarget = (a: Target, b: Target) => a.choice === b.choice && a.field === b.field && a.call === b.call;

export function emit(events: ReplyEvents, { choice, field, call }: Target, text: string): void {
  if (field === undefined) events.callArguments(choice, call, text);
  else events.text(choice, field, text);
}

/** One choice's run of frames that fit one template. It hands their text on many tokens at a time. */
export class FrameRun {
  /** Tokens not yet handed on, as the start of one JSON string. */
  private batch: DataView | undefined;
  private batchEnd = 1;
  private unbatched = UNBATCHED_TOKENS;

  constructor(
    readonly template: Template,
    readonly target: Target,
    private readonly events: ReplyEvents,
  ) {}

  /** Takes the text of the frame that the template matched last. `limit` is how full the batch may become. */
  gather(limit: number): void {
    const { textFrom, textTo } = this.template;
    const length = textTo - textFrom;
    if (this.batchEnd + length >= limit) this.flush();
    if (this.unbatched > 0 || 1 + length >= limit) {
      const text = decode(textFrom, textTo);
      if (text.trim() !== "") this.unbatched--;
      emit(this.events, this.target, text);
      return;
    }
    this.batch ??= new DataView(new ArrayBuffer(BATCH_BYTES + STEP));
    const { batch, batchEnd } = this;
    // One step takes most tokens. What it takes beyond one, the next overwrites.
    for (let at = 0; at < length; at += STEP) {
      batch.setInt32(batchEnd + at, view.getInt32(textFrom + at, true), true);
      batch.setInt32(batchEnd + at + 4, view.getInt32(textFrom + at + 4, true), true);
    }
    this.batchEnd += length;
  }

  /** Hands that frame's text on at once. */
  emitMatched(): void {
    emit(this.events, this.target, decode(this.template.textFrom, this.template.textTo));
  }

  flush(): void {
    const { batch, batchEnd } = this;
    if (batch === undefined || batchEnd === 1) return;
    this.batchEnd = 1;
    batch.setUint8(0, QUOTE);
    batch.setUint8(batchEnd, QUOTE);
    emit(this.events, this.target, JSON.parse(Buffer.from(batch.buffer, 0, batchEnd + 1).toString()));
  }
}
