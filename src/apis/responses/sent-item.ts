import { indexOf, type Json, listOf, objectOf, stringOf } from "../../wire/json.js";

/** A text that streams within an item: a content part, a part of a summary, or a call's arguments. */
export interface Part {
  /** What its events' types start with, such as `response.output_text`. */
  stem: string;
  place: Json;
  text: string;
  textIsDone: boolean;
  /** As its `part.added` event had it, until its `part.done`. */
  opened?: Json;
}

const ARGUMENTS = "response.function_call_arguments";
const SUMMARY = "response.reasoning_summary_text";
const STEMS = new Map<unknown, string>([
  ["output_text", "response.output_text"],
  ["reasoning_text", "response.reasoning_text"],
  ["summary_text", SUMMARY],
]);
const TEXT_EVENT =
  /^(response\.(?:output_text|reasoning(?:_text|_summary_text)?|function_call_arguments))\.(?:delta|done)$/;

const stemOf = ({ type, part }: Json) => TEXT_EVENT.exec(stringOf(type))?.[1] ?? STEMS.get(objectOf(part).type);

export const isArguments = ({ stem }: Part) => stem === ARGUMENTS;

/** An output item as the client has it. The events that end it repeat its text, and must agree with the deltas. */
export class SentItem {
  isOpen = true;
  /** Its text is not the engine's. */
  isEdited = false;
  private readonly parts = new Map<string, Part>();

  constructor(
    readonly index: number,
    public item: Json,
  ) {}

  /** Undefined for an event that is about no such text. */
  partOf(event: Json): Part | undefined {
    const stem = stemOf(event);
    if (stem === undefined) return undefined;
    const name = stem === SUMMARY ? "summary_index" : "content_index";
    const place = stem === ARGUMENTS ? {} : { [name]: indexOf(event[name], 0) };
    // An answer and a thought never share a part, even if the engine gives them the same place.
    const key = `${stem === "response.output_text"} ${JSON.stringify(place)}`;
    const part = this.parts.get(key) ?? { stem, place, text: "", textIsDone: false };
    this.parts.set(key, part);
    return part;
  }

  /** The item with the texts that were sent. */
  filled(item: Json): Json {
    const result = { ...item };
    for (const part of this.parts.values()) {
      if (isArguments(part)) result.arguments = part.text;
      else {
        const [key, type] = part.stem === SUMMARY ? ["summary", "summary_text"] : ["content", typeOf(part)];
        const list = [...listOf(result[key])];
        const at = Math.min(list.length, Math.max(0, Object.values(part.place)[0] as number));
        list[at] = { type, ...part.opened, ...objectOf(list[at]), text: part.text };
        result[key] = list;
      }
    }
    return result;
  }

  /** The events that end it, where the engine's own will not. */
  close(status: "completed" | "incomplete"): Json[] {
    this.isOpen = false;
    this.item = this.filled({ ...this.item, status });
    const events = [...this.parts.values()].flatMap((part) => {
      const { stem, text, textIsDone, opened } = part;
      const whole = isArguments(part) ? { name: this.item.name, arguments: text } : { text };
      const type = stem === SUMMARY ? "response.reasoning_summary_part.done" : "response.content_part.done";
      return [
        ...(textIsDone ? [] : [this.event(`${stem}.done`, part, whole)]),
        ...(opened ? [this.event(type, part, { part: { ...opened, text } })] : []),
      ];
    });
    return [...events, { type: "response.output_item.done", output_index: this.index, item: this.item }];
  }

  /** For an item that repair makes: the events that announce it, without its text. */
  announce(): Json[] {
    const { item } = this;
    const [first] = listOf(item.content);
    const isText = STEMS.has(objectOf(first).type);
    const empty = item.type === "function_call" ? { arguments: "" } : isText ? { content: [] } : {};
    const added = {
      type: "response.output_item.added",
      output_index: this.index,
      item: { ...item, ...empty, status: "in_progress" },
    };
    const part = isText && this.partOf({ part: first });
    if (!part) return [added];
    part.opened = { ...objectOf(first), text: "" };
    return [added, this.event("response.content_part.added", part, { part: part.opened })];
  }

  /** The delta that adds to such an item's one text. */
  append(delta: string): Json[] {
    const part =
      this.item.type === "function_call" ? this.partOf({ type: `${ARGUMENTS}.delta` }) : [...this.parts.values()][0];
    if (part === undefined) return [];
    part.text += delta;
    return [this.event(`${part.stem}.delta`, part, { delta })];
  }

  private event(type: string, { stem, place }: Part, fields: Json): Json {
    // The API's schema requires this list wherever an answer's text stands.
    const logprobs = type.startsWith(stem) && stem === "response.output_text" ? [] : undefined;
    return {
      type,
      item_id: this.item.id ?? this.item.call_id,
      output_index: this.index,
      ...place,
      ...fields,
      logprobs,
    };
  }
}

const typeOf = ({ stem }: Part) => (stem === "response.output_text" ? "output_text" : "reasoning_text");
