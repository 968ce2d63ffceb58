import { Frame } from "../../wire/frame.js";
import { indexOf, isObject, type Json, listOf, objectOf, stringOf } from "../../wire/json.js";
import { REPEAT_MARK } from "../fields.js";
import { type Addition, type Change, endingOf, newId, type Writer } from "../writing.js";
import { editMessage } from "./edit.js";
import { REASONING_KEYS } from "./reader.js";

const DONE = new Frame(Buffer.from("data: [DONE]\n\n"), true, {});

const saysNothing = (delta: unknown) => Object.values(objectOf(delta)).every((value) => value === null || value === "");

export class ChatWriter implements Writer {
  /** The first chunk that the client got. Every later one has its id. */
  private first: { source: number; frame: Frame } | undefined;
  /** Where the engine puts reasoning, once it has shown that. */
  private reasoningKeys: string[] | undefined;
  private isStreaming = false;
  private hasSentRole = false;
  /** Finish reasons that were changed, by choice: some gateways send theirs twice. */
  private readonly endings = new Map<number, string>();

  roleOf({ choices, usage, error }: Json): "heartbeat" | undefined {
    const all = listOf(choices).map(objectOf);
    const isIdle = all.every(({ delta, finish_reason }) => isObject(delta) && saysNothing(delta) && !finish_reason);
    return all.length > 0 && isIdle && !usage && !error ? "heartbeat" : undefined;
  }

  isInStep(source: number): boolean {
    return source === (this.first?.source ?? source);
  }

  rewrite(frame: Frame, change: Change): Frame[] {
    const { document } = frame;
    const choices = listOf(document.choices).filter(isObject);
    if (choices.length === 0 && !document.id) return [...this.chunksOf(change.additions), frame];
    if (choices.length > 0) this.first ??= { source: change.source, frame };
    const continues = !this.isInStep(change.source);
    let changed = continues || change.edits || change.additions.size > 0;
    if (continues) document.id = this.first?.frame.document.id;

    const streamed = new Map<number, Addition>();
    for (const [position, choice] of choices.entries()) {
      const index = indexOf(choice.index, position);
      const isWhole = isObject(choice.message) && !(isObject(choice.delta) && (this.isStreaming || frame.isEvent));
      this.isStreaming ||= !isWhole;
      const message = objectOf(isWhole ? choice.message : choice.delta);
      this.learnReasoningKeys(document, choice, message);
      // The official clients need one role, and Python's would join two into one word.
      if (continues && this.hasSentRole) delete message.role;
      this.hasSentRole ||= Boolean(message.role);
      if (change.edits)
        editMessage(message, index, change, { reasoningKeys: this.reasoningKeys ?? ["reasoning_content"], isWhole });

      const addition = change.additions.get(index);
      const ending = addition && endingOf(addition);
      if (ending) this.endings.set(index, ending);
      if (choice.finish_reason && (ending || choice.finish_reason === "stop") && this.endings.has(index)) {
        choice.finish_reason = this.endings.get(index);
        changed = true;
      }
      if (addition && isWhole) {
        addTo(message, addition);
        if (addition.repeatsReasoning) document[REPEAT_MARK] = [...listOf(document[REPEAT_MARK]), index];
      } else if (addition?.content !== undefined || addition?.calls) streamed.set(index, addition);
    }
    if (streamed.size > 0) return this.aroundAdditions(frame, choices, streamed);
    return [changed ? frame.with(document) : frame];
  }

  interrupt(): Frame[] {
    return [];
  }

  cutOff(): Frame[] {
    return [this.chunk({ index: 0, delta: {}, finish_reason: "length" }), DONE];
  }

  fail(message: string): Frame[] {
    return [(this.first?.frame ?? DONE).sibling({ error: { message, type: "server_error", param: null, code: null } })];
  }

  /** Keys that hold text are the best sign, then keys that are there and empty, and then which engine this is. */
  private learnReasoningKeys(document: Json, choice: Json, message: Json): void {
    const used = REASONING_KEYS.filter((key) => stringOf(message[key]));
    if (used.length > 0) this.reasoningKeys = used;
    if (this.reasoningKeys !== undefined) return;
    const present = REASONING_KEYS.filter((key) => key in message);
    // vLLM's stream has no key until there is reasoning, but these fields are its own. Ollama spells it alike.
    const isVllm = "prompt_token_ids" in document || "token_ids" in choice;
    if (present.length > 0) this.reasoningKeys = present;
    else if (isVllm || /^(?:vllm|fp_ollama)/.test(stringOf(document.system_fingerprint)))
      this.reasoningKeys = ["reasoning"];
  }

  /** The finish comes after what is added, in a chunk of its own: some clients stop reading at it. */
  private aroundAdditions(frame: Frame, choices: Json[], additions: ReadonlyMap<number, Addition>): Frame[] {
    const { document } = frame;
    const texts = choices.filter(({ delta }) => !saysNothing(delta)).map((one) => ({ ...one, finish_reason: null }));
    const finishes = choices.map((one) => ({ ...one, delta: {}, logprobs: one.logprobs && null }));
    return [
      ...(texts.length > 0 ? [frame.sibling({ ...document, choices: texts, usage: undefined })] : []),
      ...this.chunksOf(additions),
      frame.with({ ...document, choices: finishes }),
    ];
  }

  private chunksOf(additions: ReadonlyMap<number, Addition>): Frame[] {
    return [...additions].flatMap(([index, addition]) => {
      const tool_calls = callsOf(addition)?.map((call, position) => ({ index: position, ...call }));
      if (addition.content === undefined && !tool_calls) return [];
      const choice = { index, delta: { content: addition.content, tool_calls }, finish_reason: null };
      return this.chunk(choice, addition.repeatsReasoning ? { [REPEAT_MARK]: [index] } : {});
    });
  }

  private chunk(choice: Json, more: Json = {}): Frame {
    const frame = this.first?.frame ?? DONE;
    const { id = newId("chatcmpl"), created, model, system_fingerprint } = frame.document;
    const head = { id, object: "chat.completion.chunk", created, model, system_fingerprint };
    return frame.sibling({ ...head, choices: [choice], ...more });
  }
}

const callsOf = ({ calls }: Addition) =>
  calls?.map(({ id, ...definition }) => ({ id, type: "function", function: definition }));

function addTo(message: Json, addition: Addition): void {
  const { content, calls } = addition;
  // Only beside calls do clients expect the content to be null.
  if (calls) Object.assign(message, { content: message.content || null, tool_calls: callsOf(addition) });
  if (content === undefined) return;
  if (Array.isArray(message.content)) message.content.push({ type: "text", text: content });
  else message.content = stringOf(message.content).trim() === "" ? content : message.content + content;
}
