import { Frame } from "../../wire/frame.js";
import { indexOf, type Json, listOf, objectOf, stringOf } from "../../wire/json.js";
import { REPEAT_MARK } from "../fields.js";
import { type Addition, type Change, isSigningProvider, type Writer } from "../writing.js";
import { blocksOf, editBlocks, stopReasonOf, thinkingBlock, toolUse } from "./edit.js";
import { BlockOrder } from "./engine-items.js";
import { isMessage } from "./reader.js";

/** A content block of the engine's, or one that repair makes. */
interface Block {
  start: Frame;
  /** Its number at the client, while it is open there. */
  index?: number;
  /** The number that it had when the engine stopped it. */
  stoppedAs?: number;
}

const FIELDS = { text: "content", thinking: "reasoning" } as const;

export class MessagesWriter implements Writer {
  /** The engine's blocks, by try and number. */
  private readonly blocks = new Map<string, Block>();
  private readonly open = new Set<Block>();
  /** Where moved text goes. */
  private thought: Block | undefined;
  private count = 0;
  /** From the first change to the blocks on, their numbers are ours. */
  private renumbers = false;
  private started: Frame | undefined;
  /** What each later try's `message_start` would have told. */
  private readonly usages = new Map<number, Json>();

  private readonly orders = new Map<number, BlockOrder>();
  /** How many blocks each try has started. */
  private readonly starts = new Map<number, number>();

  canInterrupt(): boolean {
    const isSigned = isSigningProvider(stringOf(objectOf(this.started?.document.message).id));
    return !isSigned || [...this.open].every(({ start }) => objectOf(start.document.content_block).type !== "thinking");
  }

  follows(document: Json, source: number): boolean {
    const order = this.orders.get(source) ?? new BlockOrder();
    this.orders.set(source, order);
    return order.accepts(document);
  }

  roleOf({ type, content_block }: Json): "heartbeat" | "opener" | undefined {
    if (type === "ping") return "heartbeat";
    const block = objectOf(content_block);
    return type === "content_block_start" && block.type === "text" && !block.text ? "opener" : undefined;
  }

  isInStep(): boolean {
    return !this.renumbers;
  }

  rewrite(frame: Frame, change: Change): Frame[] {
    const { document } = frame;
    const key = `${change.source} ${indexOf(document.index, 0)}`;
    const block = this.blocks.get(key);
    switch (document.type) {
      case "message_start":
        return this.start(frame, change);
      case "content_block_start":
        return this.startBlock(key, frame, change);
      case "content_block_delta":
        return block && block.stoppedAs === undefined ? this.delta(block, frame, change) : this.stray(block, frame);
      case "content_block_stop":
        return block && block.stoppedAs === undefined ? this.stop(block, frame, change) : this.stray(block, frame);
      case "message_delta":
      case "message_stop":
        return this.finish(frame, change);
    }
    return [isMessage(document) ? whole(frame, change) : frame];
  }

  interrupt(): Frame[] {
    this.renumbers ||= this.count > 0;
    return [...this.open].flatMap((block) => this.close(block));
  }

  cutOff(): Frame[] {
    // The engine never told how much it wrote.
    const { output_tokens = 0 } = objectOf(objectOf(this.started?.document.message).usage);
    const delta = { stop_reason: "max_tokens", stop_sequence: null };
    return [
      this.event({ type: "message_delta", delta, usage: { output_tokens } }),
      this.event({ type: "message_stop" }),
    ];
  }

  fail(message: string): Frame[] {
    return [this.event({ type: "error", error: { type: "api_error", message } })];
  }

  private start(frame: Frame, change: Change): Frame[] {
    const message = objectOf(frame.document.message);
    if (this.started && change.source > 1) {
      this.usages.set(change.source, objectOf(message.usage));
      return [];
    }
    this.started = frame;
    if (!change.edits) return [frame];
    const content = editBlocks(listOf(message.content), change);
    return [frame.with({ ...frame.document, message: { ...message, content } })];
  }

  private startBlock(key: string, frame: Frame, change: Change): Frame[] {
    const given = objectOf(frame.document.content_block);
    const block: Block = { start: frame };
    // The official client numbers blocks by their position, whatever number they claim.
    const position = this.starts.get(change.source) ?? 0;
    this.starts.set(change.source, position + 1);
    this.blocks.set(`${change.source} ${position}`, block);
    if (!this.blocks.has(key)) this.blocks.set(key, block);
    this.renumbers ||= change.postponed || change.edits;
    if (change.postponed) return [];
    if (!change.edits) return this.reach(block);
    // Text in the start itself goes on as a delta.
    const type = given.type === "thinking" ? "thinking" : "text";
    block.start = frame.with({ ...frame.document, content_block: { ...given, [type]: "" } });
    return this.delta(block, frame.sibling(deltaOf(type, given[type])), change);
  }

  private delta(block: Block, given: Frame, change: Change): Frame[] {
    const { frame, moved } = editedDelta(given, change);
    const thought = moved === "" ? [] : this.think(moved);
    // A signature belongs to text that went out before the block was closed.
    const isLate = block.index === undefined && objectOf(given.document.delta).type === "signature_delta";
    return frame && !isLate ? [...thought, ...this.reach(block), this.numbered(frame, block)] : thought;
  }

  private stop(block: Block, frame: Frame, change: Change): Frame[] {
    // Arguments that came in the start alone are read at the stop. A delta overrides them.
    const json = change.nextArguments(objectOf(block.start.document.content_block).input);
    const mended = json !== undefined ? this.write(block, deltaOf("partial_json", json)) : [];
    block.stoppedAs = block.index;
    return [...mended, ...this.close(block, frame)];
  }

  /** An event for a block that has stopped or never started. It must not reach another block under the new numbers. */
  private stray(block: Block | undefined, frame: Frame): Frame[] {
    return [this.renumbers ? frame.with({ ...frame.document, index: block?.stoppedAs ?? this.count }) : frame];
  }

  private finish(frame: Frame, change: Change): Frame[] {
    const { document } = frame;
    const addition = change.additions.get(0);
    const usage = this.usages.get(change.source);
    const before = addition || this.renumbers ? [...this.interrupt(), ...this.add(addition ?? {})] : [];
    if (document.type === "message_stop" || !(addition || usage)) return [...before, frame];
    const delta = { ...objectOf(document.delta), ...stopReasonOf(addition) };
    return [...before, frame.with({ ...document, delta, usage: { ...usage, ...objectOf(document.usage) } })];
  }

  private add({ content, repeatsReasoning, calls = [] }: Addition): Frame[] {
    const made = calls.map((call): [Json, Json] => [toolUse(call), deltaOf("partial_json", call.arguments)]);
    const mark = repeatsReasoning && { [REPEAT_MARK]: [0] };
    if (content !== undefined)
      made.unshift([
        { type: "text", text: "" },
        { ...deltaOf("text", content), ...mark },
      ]);
    return made.flatMap(([start, delta]) => {
      const block = this.made(start);
      return [...this.write(block, delta), ...this.close(block)];
    });
  }

  private think(text: string): Frame[] {
    const before = this.thought?.index === undefined ? this.interrupt() : [];
    this.thought ??= this.made(thinkingBlock(""));
    return [...before, ...this.write(this.thought, deltaOf("thinking", text))];
  }

  private made(content_block: Json): Block {
    this.renumbers = true;
    return { start: this.event({ type: "content_block_start", index: 0, content_block }) };
  }

  private write(block: Block, delta: Json): Frame[] {
    return [...this.reach(block), this.event({ ...delta, index: block.index })];
  }

  /** Opens the block at the client, if it is not open. */
  private reach(block: Block): Frame[] {
    if (block.index !== undefined) return [];
    const before = this.thought ? this.close(this.thought) : [];
    block.index = this.renumbers ? this.count : indexOf(block.start.document.index, 0);
    this.count = Math.max(this.count, block.index + 1);
    this.open.add(block);
    return [...before, this.numbered(block.start, block)];
  }

  private close(block: Block, stop?: Frame): Frame[] {
    if (!this.open.delete(block)) return [];
    const frame = stop ? this.numbered(stop, block) : this.event({ type: "content_block_stop", index: block.index });
    block.index = undefined;
    return [frame];
  }

  private numbered(frame: Frame, { index }: Block): Frame {
    return indexOf(frame.document.index, 0) === index ? frame : frame.with({ ...frame.document, index });
  }

  private event(document: Json): Frame {
    return (this.started ?? new Frame(Buffer.from("event:"), true)).sibling(document);
  }
}

function deltaOf(key: "text" | "thinking" | "partial_json", text: unknown): Json {
  const type = key === "partial_json" ? "input_json_delta" : `${key}_delta`;
  return { type: "content_block_delta", index: 0, delta: { type, [key]: text } };
}

/** No frame if nothing is left of it. */
function editedDelta(frame: Frame, change: Change): { frame?: Frame; moved: string } {
  const delta = objectOf(frame.document.delta);
  const key = delta.type === "text_delta" ? "text" : delta.type === "thinking_delta" ? "thinking" : "partial_json";
  const edited = key === "partial_json" ? undefined : change.editor(0, FIELDS[key])(delta[key]);
  const kept = edited?.kept ?? change.nextArguments(delta.partial_json);
  const moved = edited?.moved ?? "";
  if (kept === undefined) return { frame, moved };
  return {
    frame: kept === "" ? undefined : frame.with({ ...frame.document, delta: { ...delta, [key]: kept } }),
    moved,
  };
}

function whole(frame: Frame, change: Change): Frame {
  const addition = change.additions.get(0);
  if (!change.edits && !addition) return frame;
  const content = [...editBlocks(listOf(frame.document.content), change), ...blocksOf(addition ?? {})];
  const mark = addition?.repeatsReasoning && { [REPEAT_MARK]: [0] };
  return frame.with({ ...frame.document, content, ...stopReasonOf(addition), ...mark });
}
