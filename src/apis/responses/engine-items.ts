import type { Frame } from "../../wire/frame.js";
import { indexOf, type Json, objectOf, stringOf } from "../../wire/json.js";
import type { SentItem } from "./sent-item.js";

/** An output item of the engine's. */
export interface EngineItem {
  source: number;
  /** How many items of its try came before it. */
  position: number;
  /** The events that announced it. They go out when its first text does. */
  openers: Frame[];
  sent?: SentItem;
  /** Its id at the client, if an earlier item there has its own. */
  alias?: string;
  /** Its text or its end has been in the stream, so the last event tells nothing new of it. */
  hasStreamed?: boolean;
  /** Some of its text did not go out in it. */
  lostText?: boolean;
}

/** The engine's items, by try and by number, or by id where it gives no numbers. */
export class EngineItems {
  private readonly items = new Map<string, EngineItem>();
  private latest: EngineItem | undefined;

  /** Undefined for an event that is about no item. */
  of({ type, output_index, item_id, item }: Json, source: number): EngineItem | undefined {
    const { id, call_id } = objectOf(item);
    const names = [output_index ?? item_id ?? id, output_index ?? call_id].filter((name) => name !== undefined);
    if (names.length === 0 && !/\.(?:delta|done|added)$/.test(stringOf(type))) return undefined;
    const keys = names.map((name) => `${source} ${name}`);
    const isNew = type === "response.output_item.added";
    const unnumbered = output_index === undefined && this.latest?.source === source ? this.latest : undefined;
    const known = isNew ? undefined : (keys.map((key) => this.items.get(key)).find(Boolean) ?? unnumbered);
    if (known) return known;
    // The official client numbers items by their position, so later events may name one that came with no number.
    const position = this.latest?.source === source ? this.latest.position + 1 : 0;
    if (output_index === undefined) keys.push(`${source} ${position}`);
    this.latest = { source, position, openers: [] };
    for (const key of keys) this.items.set(key, this.latest);
    return this.latest;
  }

  /** One try's items, as the client has them. */
  sentOf(source: number): Set<SentItem | undefined> {
    return new Set([...this.items.values()].filter((item) => item.source === source).map(({ sent }) => sent));
  }

  /** Those of a try's last event's items that were not in its stream. Ids may differ there, so types are compared. */
  unseen(listed: Json[], source: number): Json[] {
    const streamed = [...this.items.values()].filter((item) => item.hasStreamed && item.source === source);
    const types = new Set(
      streamed.map(({ sent, openers }) => (sent?.item ?? objectOf(openers[0]?.document.item)).type),
    );
    return types.has(undefined) ? [] : listed.filter(({ type }) => !types.has(type));
  }
}

/** The type of item that each family of events belongs to. */
const ITEM_TYPES: [RegExp, string][] = [
  [/^response\.(?:output_text|refusal)\./, "message"],
  [/^response\.reasoning/, "reasoning"],
  [/^response\.function_call_arguments\./, "function_call"],
];
const REPEATS_TEXT = /(?:_text|_arguments|\.reasoning)\.done$/;

/**
 * Checks that one try's items are numbered in order, that each event is for an open item of its own type, and that a
 * text is repeated as its deltas spelled it. Parts need not be announced, and items may end in any order.
 */
export class ItemOrder {
  /** The type of each item, until it is done. */
  private readonly types: unknown[] = [];
  /** The try's length where the text that is being written began. Undefined once items interleave. */
  private textFrom: number | undefined;

  accepts({ type, output_index, item, text, arguments: json }: Json, length: number): boolean {
    const name = stringOf(type);
    const { types } = this;
    if (name === "response.output_item.added") {
      this.textFrom = length;
      return types.push(objectOf(item).type) - 1 === (output_index ?? types.length - 1);
    }
    const isDone = name === "response.output_item.done";
    const wanted = isDone ? objectOf(item).type : ITEM_TYPES.find(([events]) => events.test(name))?.[1];
    if (wanted === undefined) return true;
    // llama.cpp sends no numbers, and ends all of its items after the last delta.
    const index = indexOf(output_index, name.endsWith(".delta") ? types.length - 1 : types.lastIndexOf(wanted));
    if (types[index] !== wanted) return false;
    if (isDone) types[index] = undefined;
    if (index < types.length - 1 && name.endsWith(".delta")) this.textFrom = undefined;
    if (index < types.length - 1 || this.textFrom === undefined || !REPEATS_TEXT.test(name)) return true;
    const spelled = length - this.textFrom;
    this.textFrom = output_index === undefined ? undefined : length;
    const repeated = text ?? json;
    return spelled === 0 || typeof repeated !== "string" || spelled === repeated.length;
  }
}
