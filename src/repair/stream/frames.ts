// Cuts one try's bytes into frames, each with what the planner has found in it.
import { specOf } from "../../apis/index.js";
import { type FrameListener, ReportingReader } from "../../apis/reporting-reader.js";
import type { Head, Source } from "../../watch/source.js";
import { ByteStore } from "../../wire/budget.js";
import type { TextField } from "../../wire/events.js";
import { parseExact } from "../../wire/exact-json.js";
import { Frame } from "../../wire/frame.js";
import type { Json } from "../../wire/json.js";
import { MAX_BYTES } from "../../wire/limits.js";
import type { Outlet } from "./outlet.js";
import type { Planner } from "./planner.js";
import type { HeldFrame } from "./queue.js";

const NOTHING = Buffer.alloc(0);

export interface FrameOwner {
  /** Whether plain text in this field may go straight to the client. An undefined field is a call's arguments. */
  letsPass(field: TextField | undefined): boolean;
  /** Whether it goes on taking frames. It is asked before each one's bytes are taken. */
  takesFrame(): boolean;
  /** `document` is given if the frame was parsed. It must not throw, or the reader would blame the reply. */
  onFrame(held: HeldFrame, document: Json | undefined): void;
}

export class FrameSource implements FrameListener {
  readonly reader: ReportingReader;
  readonly parse = parseExact;
  /** All of the latest write went straight to the client. */
  passedWhole = false;
  /** The bytes of earlier writes that belong to a frame whose end has not come yet. */
  private readonly earlier = new ByteStore("a reply to repair", MAX_BYTES.reply);
  private chunk: Buffer = NOTHING;
  private at = 0;
  private readonly tellWriter = (text: string) => this.outlet.writer.passed?.(text);

  constructor(
    { api }: Source,
    head: Head,
    readonly stops: Uint8Array,
    private readonly planner: Planner,
    private readonly outlet: Outlet,
    private readonly owner: FrameOwner,
  ) {
    this.reader = new ReportingReader(specOf(api), planner, head.header("content-type"));
    this.reader.listener = this;
  }

  /** What `keepRest` has kept. */
  get kept(): Buffer {
    return this.earlier.view();
  }

  /** Call it before the reader gets the chunk. */
  begin(chunk: Buffer): void {
    this.chunk = chunk;
    this.at = 0;
    this.passedWhole = false;
  }

  /** The next bytes, or all that are left. They may be the caller's own. */
  take(length = Infinity): Buffer {
    const { chunk, at, earlier } = this;
    this.at = Math.min(chunk.length, at + length - earlier.length);
    const rest = at === 0 && this.at === chunk.length ? chunk : chunk.subarray(at, this.at);
    return earlier.length === 0 ? rest : Buffer.concat([earlier.take(), rest]);
  }

  /** Copies what is left of the write. If there is no room it throws, and loses nothing. */
  keepRest(): void {
    if (this.at < this.chunk.length) this.earlier.append(this.chunk.subarray(this.at));
    this.begin(NOTHING);
  }

  /** The reader goes on for the watcher alone. */
  stop(): void {
    this.reader.listener = undefined;
  }

  mayPass(choice: number, field: TextField | undefined): boolean {
    if (!this.owner.letsPass(field)) return false;
    const plan = this.planner.planOf(choice);
    if (plan && (field === undefined ? plan.holdsCalls : !plan.passesPlainText(field))) return false;
    this.planner.passing = this.tellWriter;
    return true;
  }

  passed(length: number): void {
    if (this.reader.listener === undefined) return;
    this.passedWhole = length === this.chunk.length;
    this.outlet.pass(this.passedWhole ? this.chunk : this.take(length));
    if (this.passedWhole) this.chunk = NOTHING;
  }

  expect(): void {
    this.planner.passing = undefined;
  }

  lead(length: number): void {
    this.outlet.lead(this.take(length));
  }

  frame(length: number, holds: Json | "skimmed" | "blank", isUnterminated = false): void {
    if (!this.owner.takesFrame()) return;
    const contents = this.planner.take();
    const document = typeof holds === "string" ? undefined : holds;
    const frame = new Frame(this.take(length), this.reader.framing === "events", document);
    frame.isUnterminated = isUnterminated;
    const role = typeof holds === "string" ? holds : this.roleOf(holds, contents.failed);
    this.owner.onFrame({ contents, frame, role }, document);
  }

  private roleOf(document: Json, isError = false): HeldFrame["role"] {
    if (this.reader.ended) return "end";
    return isError ? undefined : this.outlet.writer.roleOf(document);
  }
}
