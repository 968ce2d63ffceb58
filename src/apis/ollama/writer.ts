import { parseExact } from "../../wire/exact-json.js";
import { Frame } from "../../wire/frame.js";
import { isObject, type Json, listOf, objectOf, stringOf } from "../../wire/json.js";
import { REPEAT_MARK } from "../fields.js";
import type { Addition, Change, Writer } from "../writing.js";

const NO_LINE = new Frame(Buffer.alloc(0), false, {});

const isEmpty = ({ content, thinking, tool_calls, images }: Json) => !content && !thinking && !tool_calls && !images;

/** For /api/chat. Its lines stand alone, so one try simply follows another. */
export class OllamaWriter implements Writer {
  private last = NO_LINE;

  refuses({ messages }: Json): boolean {
    return !Array.isArray(messages);
  }

  roleOf({ done, message }: Json): "heartbeat" | undefined {
    return done === false && isEmpty(objectOf(message)) ? "heartbeat" : undefined;
  }

  isInStep(): boolean {
    return true;
  }

  rewrite(frame: Frame, change: Change): Frame[] {
    const { document } = frame;
    const isWhole = this.last === NO_LINE;
    if (document.done === false) this.last = frame;
    const addition = change.additions.get(0);
    if (!change.edits && addition === undefined) return [frame];

    const message = { role: "assistant", content: "", ...objectOf(document.message) };
    edit(message, change);
    if (addition) addTo(message, addition);
    const mark = addition?.repeatsReasoning ? { [REPEAT_MARK]: [0] } : {};
    // Clients expect nothing but figures in a stream's last line.
    if (isWhole || addition === undefined) return [frame.with({ ...document, message, ...mark })];
    const empty = { role: "assistant", content: "" };
    return [this.line({ message, ...mark }), frame.with({ ...document, message: empty })];
  }

  interrupt(): Frame[] {
    return [];
  }

  cutOff(): Frame[] {
    return [this.line({ done: true, done_reason: "length" })];
  }

  fail(error: string): Frame[] {
    return [this.last.sibling({ error })];
  }

  heartbeat(): Frame {
    return this.line({});
  }

  private line(fields: Json): Frame {
    const { model, created_at } = this.last.document;
    return this.last.sibling({
      model,
      created_at,
      message: { role: "assistant", content: "" },
      done: false,
      ...fields,
    });
  }
}

function edit(message: Json, change: Change): void {
  const thinking = change.editor(0, "reasoning")(message.thinking);
  const content = change.editor(0, "content")(message.content);
  if (content) message.content = content.kept;
  if (thinking || content?.moved)
    message.thinking = (thinking?.kept ?? stringOf(message.thinking)) + (content?.moved ?? "") || undefined;
  const calls = listOf(message.tool_calls).map((one) => objectOf(one).function);
  for (const call of calls.filter(isObject)) {
    const json = change.nextArguments(call.arguments);
    if (json !== undefined) call.arguments = parseExact(json);
  }
}

function addTo(message: Json, { content = "", calls }: Addition): void {
  message.content = stringOf(message.content) + content;
  if (calls)
    message.tool_calls = calls.map(({ id, name, arguments: json }) => ({
      id,
      function: { name, arguments: parseExact(json) },
    }));
}
