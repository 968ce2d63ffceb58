// Follows a Responses stream as OpenAI's client builds its response. That client keeps items and parts in the order in
// which they are added, and throws at an event whose indexes find none. Its result is the last event's `output`.
import type { OutputField, Recap } from "../../wire/events.js";
import { isObject, type Json, listOf, objectOf, stringOf } from "../../wire/json.js";
import { MAX_ITEMS, tooManyItems } from "../fields.js";

type PartList = "content" | "summary";

/** An item's type, and the types of its parts. */
interface ItemOutline extends Record<PartList, unknown[] | undefined> {
  type: unknown;
}

/** What an event adds to or ends. The client skips one whose item has another type. */
interface Subject {
  field: OutputField;
  item: string;
  list?: PartList;
  part?: string;
}

/** By the middle of the event's type. */
const SUBJECTS = new Map<unknown, Subject>([
  ["output_text", { field: "content", item: "message", list: "content", part: "output_text" }],
  ["refusal", { field: "content", item: "message", list: "content", part: "refusal" }],
  ["reasoning_text", { field: "reasoning", item: "reasoning", list: "content", part: "reasoning_text" }],
  ["reasoning_summary_text", { field: "reasoning", item: "reasoning", list: "summary" }],
  ["reasoning_summary_part", { field: "reasoning", item: "reasoning", list: "summary" }],
  ["function_call_arguments", { field: "tool_call", item: "function_call" }],
  ["custom_tool_call_input", { field: "tool_call", item: "custom_tool_call" }],
]);

/** Each of these replaces all that the client has built. */
const SNAPSHOTS = new Set<unknown>(["created", "queued", "in_progress", "completed", "incomplete"]);

const wordsOf = ({ type }: Json) => /^response\.(\w+)(?:\.(\w+))?$/.exec(stringOf(type)) ?? [];

function subjectOf(name: string | undefined, event: Json): Subject | undefined {
  if (name !== "content_part") return SUBJECTS.get(name);
  return objectOf(event.part).type === "reasoning_text" ? SUBJECTS.get("reasoning_text") : ANSWER_PART;
}

const ANSWER_PART: Subject = { field: "content", item: "message", list: "content" };

export class ResponseProtocol {
  /** Undefined until `response.created`. */
  private items: ItemOutline[] | undefined;
  private size = 0;
  private metUnknownEvent = false;

  /** Whether the client would throw at this event. */
  isBrokenBy(event: Json): boolean {
    const [, name, step] = wordsOf(event);
    // vLLM and Bedrock add a thought's part under this name. The client stops there, so the rest tells nothing of it.
    this.metUnknownEvent ||= name === "reasoning_part";
    if (this.metUnknownEvent) return false;
    if (step === undefined && SNAPSHOTS.has(name)) {
      const { output } = objectOf(event.response);
      if ((this.items === undefined && name !== "created") || !Array.isArray(output)) return true;
      if (!output.every(isSound)) return true;
      this.size = 0;
      this.items = output.map((item) => this.outline(item));
      return false;
    }
    if (name === "output_item") return !this.takesItem(event, step);
    const subject = subjectOf(name, event);
    return subject !== undefined && !this.takes(event, subject, step);
  }

  private takesItem({ item, output_index }: Json, step: string | undefined): boolean {
    const { items } = this;
    if (items === undefined || !isSound(item)) return false;
    if (step === "added") items.push(this.outline(item));
    else if (items[output_index as number] === undefined) return false;
    else items[output_index as number] = this.outline(item);
    return true;
  }

  private takes(event: Json, subject: Subject, step: string | undefined): boolean {
    const item = this.items?.[event.output_index as number];
    if (item === undefined) return false;
    if (item.type !== subject.item || subject.list === undefined) return true;
    if (step === "added") {
      if (item.type === "reasoning") item.content ??= [];
      this.grow(1);
      return item[subject.list]?.push(typeOf(event.part)) !== undefined;
    }
    const part = item[subject.list]?.[event[`${subject.list}_index`] as number];
    return part !== undefined && (subject.part ?? part) === part;
  }

  private outline(item: unknown): ItemOutline {
    const { content, summary } = objectOf(item);
    this.grow(1 + listOf(content).length + listOf(summary).length);
    const typesIn = (parts: unknown) => (Array.isArray(parts) ? parts.map(typeOf) : undefined);
    return { type: typeOf(item), content: typesIn(content), summary: typesIn(summary) };
  }

  /** An item and its part are each counted when they are added, and again when they are done. */
  private grow(count: number): void {
    this.size += count;
    if (this.size > MAX_ITEMS * 4) throw tooManyItems();
  }
}

/** The client walks every message's list of parts. */
const isSound = (item: unknown) => isObject(item) && (item.type !== "message" || Array.isArray(item.content));

/** No type that matters is long, and a long one must not be kept. */
function typeOf(holder: unknown): string {
  const type = stringOf(objectOf(holder).type);
  return type.length > 40 ? "" : type;
}

export const fieldOfEvent = (event: Json) => subjectOf(wordsOf(event)[1], event)?.field;

/** The text of an item's `content` or `summary`. */
export const textOf = (parts: unknown) =>
  typeof parts === "string"
    ? parts
    : listOf(parts)
        .map((part) => stringOf(objectOf(part).text))
        .join("");

/** What the last event's `output` gives the client. */
export function recapOf(output: readonly unknown[]): Recap {
  const itemsOf = (type: string) => output.map(objectOf).filter((item) => item.type === type);
  const thoughts = itemsOf("reasoning");
  const spelled = (pick: (item: Json) => string) => thoughts.map(pick).join("");
  return {
    content: itemsOf("message")
      .map(({ content }) => textOf(content))
      .join(""),
    reasoning: [
      spelled(({ content, summary }) => textOf(content) || textOf(summary)),
      spelled(({ content, summary }) => textOf(summary) || textOf(content)),
      spelled(({ content, summary }) => textOf(content) + textOf(summary)),
    ],
    calls: itemsOf("function_call").map((call) => call.arguments),
  };
}
