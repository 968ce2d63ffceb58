// Follows a Messages stream as Anthropic's client builds its message. That client keeps blocks in the order in which
// they start, and looks one up by a delta's `index`. It drops in silence a delta that finds no block of its own type.
import type { OutputField } from "../../wire/events.js";
import { isObject, type Json, listOf, objectOf } from "../../wire/json.js";
import { MAX_ITEMS, tooManyItems } from "../fields.js";

/** For each type of delta: the key of its text, and where that belongs. */
const DELTAS = new Map<unknown, { key: string; field: OutputField }>([
  ["text_delta", { key: "text", field: "content" }],
  ["thinking_delta", { key: "thinking", field: "reasoning" }],
  ["input_json_delta", { key: "partial_json", field: "tool_call" }],
]);

const BLOCKS = new Map<unknown, OutputField>([
  ["text", "content"],
  ["thinking", "reasoning"],
  ["redacted_thinking", "reasoning"],
  ["tool_use", "tool_call"],
  ["server_tool_use", "tool_call"],
]);

export const EVENT_TYPE = /^(?:message|content_block)_(?:start|delta|stop)$/;

interface BlockOutline {
  /** A block of a type that is not known here has none, and takes any delta. */
  field: OutputField | undefined;
  isOpen: boolean;
  /** A thought that starts without its empty text is given to the user as "undefined", and then its deltas. */
  lacksText: boolean;
}

export class MessageProtocol {
  private message: { hasUsage: boolean } | undefined;
  private readonly blocks: BlockOutline[] = [];

  /** Whether the client would throw at this event, or lose or garble what it carries. */
  isBrokenBy(event: Json, isUnnamed: boolean): boolean {
    if (typeof event.type !== "string" || !EVENT_TYPE.test(event.type)) return false;
    // The client skips an event that has no `event:` line, and needs none to stop a block.
    if (isUnnamed) return event.type !== "content_block_stop";
    if (event.type === "message_start") return !this.start(event.message);
    if (this.message === undefined) return true;
    if (event.type === "content_block_delta") return !(isObject(event.delta) && this.takes(event.delta, event.index));
    if (event.type === "message_delta") return !(this.message.hasUsage && event.usage && event.delta);
    if (event.type === "content_block_start") this.open(event.content_block);
    else if (event.type === "content_block_stop") {
      const block = this.blocks[event.index as number];
      if (block) block.isOpen = false;
    }
    return false;
  }

  private start(message: unknown): boolean {
    if (this.message !== undefined || !isObject(message)) return false;
    this.message = { hasUsage: isObject(message.usage) };
    for (const block of listOf(message.content)) this.open(block);
    return Array.isArray(message.content);
  }

  private open(block: unknown): void {
    const { type, thinking } = objectOf(block);
    const lacksText = type === "thinking" && typeof thinking !== "string";
    if (this.blocks.push({ field: BLOCKS.get(type), isOpen: true, lacksText }) > MAX_ITEMS) throw tooManyItems();
  }

  private takes(delta: Json, index: unknown): boolean {
    const last = this.blocks.at(-1);
    const sort = DELTAS.get(delta.type);
    if (sort === undefined) return true;
    const text = delta[sort.key];
    if (text === "") return last !== undefined;
    const block = this.blocks[index as number];
    if (block === undefined || (block.field ?? sort.field) !== sort.field) return false;
    if (typeof text !== "string" || block.lacksText) return false;
    // Arguments for a call that has stopped, while a later call is under way, are that one's.
    return block.isOpen || block === last || sort.field !== "tool_call" || last?.field !== "tool_call";
  }
}

export const fieldOfEvent = ({ delta }: Json) => DELTAS.get(objectOf(delta).type)?.field;
