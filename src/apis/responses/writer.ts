import { Frame } from "../../wire/frame.js";
import { indexOf, isObject, type Json, listOf, objectOf, stringOf } from "../../wire/json.js";
import { REPEAT_MARK } from "../fields.js";
import { type Change, signsReasoning, type Writer } from "../writing.js";
import { editItems, itemsOf, withOutput } from "./edit.js";
import { type EngineItem, EngineItems, ItemOrder } from "./engine-items.js";
import { isArguments, type Part, type SentItem } from "./sent-item.js";
import { SentOutput } from "./sent-output.js";

const FIRST = /^response\.(?:created|queued|in_progress)$/;
const LAST = /^response\.(?:completed|incomplete|failed|cancelled|done)$/;
const PART_ADDED = /_part\.added$/;
const SEQUENCE = /"sequence_number": *(\d+)/g;

export class ResponsesWriter implements Writer {
  private readonly items = new EngineItems();
  private readonly output = new SentOutput();
  private writing: Part | undefined;
  private created: { source: number; frame: Frame } | undefined;
  /** From the first change on, the items' and the events' numbers are ours. */
  private renumbers = false;
  private sequence: number | undefined;
  /** The client's items are no longer just the engine's: some were added, held back or closed early. */
  private isReshaped = false;
  /** Undefined for a try that has broken the protocol. */
  private readonly orders = new Map<number, ItemOrder | undefined>();

  constructor(private readonly request: Json = {}) {}

  canInterrupt(): boolean {
    const isThinking = this.output.items.some(({ isOpen, item }) => isOpen && item.type === "reasoning");
    return !(isThinking && signsReasoning(this.request, stringOf(objectOf(this.created?.frame.document.response).id)));
  }

  follows(document: Json, source: number, length: number): boolean {
    const order = this.orders.has(source) ? this.orders.get(source) : new ItemOrder();
    const follows = order?.accepts(document, length) === true;
    this.orders.set(source, follows ? order : undefined);
    return follows;
  }

  leavesState({ conversation, background }: Json): boolean {
    return Boolean(conversation || background);
  }

  roleOf({ type, item, part }: Json): "heartbeat" | "opener" | undefined {
    if (type === "keepalive" || type === "ping") return "heartbeat";
    if (type === "response.output_item.added") return objectOf(item).type === "message" ? "opener" : undefined;
    return type === "response.content_part.added" && objectOf(part).type === "output_text" ? "opener" : undefined;
  }

  isInStep(): boolean {
    return !this.renumbers;
  }

  passed(text: string): void {
    if (this.writing) this.writing.text += text;
  }

  rewrite(frame: Frame, change: Change): Frame[] {
    const { document } = frame;
    const changes = change.edits || change.postponed || change.additions.size > 0;
    if (Array.isArray(document.output)) return [changes ? whole(frame, change) : frame];
    const isBroken = this.orders.has(change.source) && this.orders.get(change.source) === undefined;
    // The engine's own last event leaves a client that goes by it just where the engine would have.
    if (isBroken && (!this.isReshaped || LAST.test(stringOf(document.type)))) return this.numbered([frame]);
    this.isReshaped ||= change.postponed;
    if (!this.renumbers && typeof document.sequence_number === "number") this.sequence = document.sequence_number - 1;
    this.renumbers ||= changes || (change.overtakes && document.sequence_number !== undefined);
    return this.numbered(this.eventsFor(frame, change));
  }

  interrupt(lastSent: Buffer): Frame[] {
    if (this.created === undefined && this.output.items.length === 0) return [];
    this.takeOverNumbers(lastSent);
    return this.numbered(this.events(this.output.closeAll("incomplete")));
  }

  cutOff(): Frame[] {
    const ending = { status: "incomplete", incomplete_details: { reason: "max_output_tokens" } };
    const output = this.output.items.map(({ item }) => item);
    const response = { ...withOutput(objectOf(this.created?.frame.document.response), output), ...ending };
    return this.numbered(this.events([{ type: "response.incomplete", response }]));
  }

  fail(message: string, lastSent: Buffer = Buffer.alloc(0)): Frame[] {
    this.takeOverNumbers(lastSent);
    // The API's schema has these fields at the top, and the official clients throw only at an `error` object.
    const error = { code: "server_error", message, param: null };
    return this.numbered(this.events([{ type: "error", ...error, error }]));
  }

  private takeOverNumbers(lastSent: Buffer): void {
    const last = [...lastSent.toString("latin1").matchAll(SEQUENCE)].at(-1)?.[1];
    if (!this.renumbers && last !== undefined) this.sequence = Math.max(this.sequence ?? 0, Number(last));
    this.renumbers = true;
    this.isReshaped = true;
  }

  private eventsFor(frame: Frame, change: Change): Frame[] {
    const { document } = frame;
    const type = stringOf(document.type);
    if (FIRST.test(type)) {
      this.created ??= { source: change.source, frame };
      return this.created.source === change.source ? [frame] : [];
    }
    if (LAST.test(type)) return this.renumbers ? this.last(frame, change) : [frame];
    const item = this.items.of(document, change.source);
    if (item === undefined) return [frame];
    if (type === "response.output_item.added" || (PART_ADDED.test(type) && !item.sent?.isOpen)) {
      item.openers.push(frame);
      return change.postponed || PART_ADDED.test(type) ? [] : this.reach(item);
    }
    if (type === "response.output_item.done") return this.done(item, frame, change);
    return type.endsWith(".delta") ? this.delta(item, frame, change) : this.within(item, frame, change);
  }

  private delta(item: EngineItem, frame: Frame, change: Change): Frame[] {
    const { type, delta } = frame.document;
    const edited = change.editor(0, type === "response.output_text.delta" ? "content" : "reasoning")(delta);
    const text = edited?.kept ?? change.nextArguments(delta) ?? stringOf(delta);
    item.hasStreamed = true;
    const before = edited?.moved ? this.events(this.output.think(edited.moved)) : [];
    const isEdited = typeof delta === "string" && text !== delta;
    item.lostText ||= isEdited;
    if (text !== "" || !isEdited) before.push(...this.reach(item));
    if (item.sent) item.sent.isEdited ||= isEdited;
    if (text === "" && isEdited) return before;
    this.writing = item.sent?.partOf(frame.document);
    this.passed(text);
    return [...before, this.placed(frame, item, isEdited ? { delta: text } : undefined)];
  }

  /** Any other event of an item. */
  private within(item: EngineItem, frame: Frame, change: Change): Frame[] {
    const { document } = frame;
    const type = stringOf(document.type);
    const before = item.openers.length === 0 && !item.sent ? this.reach(item) : [];
    if (!item.sent?.isOpen) return [];
    const part = item.sent.partOf(document);
    if (part === undefined) return [...before, this.placed(frame, item)];
    if (isObject(document.part)) part.opened = PART_ADDED.test(type) ? document.part : undefined;
    else part.textIsDone = true;
    if (isArguments(part) && part.text === "") {
      const json = change.nextArguments(document.arguments);
      part.text = json ?? stringOf(document.arguments);
      item.sent.isEdited ||= json !== undefined;
    }
    const { text } = part;
    const fields = isObject(document.part)
      ? { part: { ...document.part, text } }
      : isArguments(part)
        ? { arguments: text }
        : { text };
    return [...before, this.placed(frame, item, item.sent.isEdited && !PART_ADDED.test(type) ? fields : undefined)];
  }

  private done(item: EngineItem, frame: Frame, change: Change): Frame[] {
    const given = objectOf(frame.document.item);
    const wasEmptied = item.hasStreamed && !item.sent;
    item.hasStreamed = true;
    if (wasEmptied || item.sent?.isOpen === false) return [];
    // Text that came in no delta is edited here.
    const edited = change.edits ? editItems([given], change) : [given];
    const own = edited.find(({ type }) => type === given.type) ?? { ...given, content: [] };
    const added = edited.filter((one) => one !== own).flatMap((one) => this.output.add(one));
    const before = [...this.events(added), ...this.reach(item)];
    const sent = item.sent as SentItem;
    sent.isOpen = false;
    sent.item = { ...(sent.isEdited ? sent.filled(own) : own), ...(item.alias && { id: item.alias }) };
    sent.isEdited ||= own !== given;
    return [...before, this.placed(frame, item, sent.isEdited || item.alias ? { item: sent.item } : undefined)];
  }

  private last(frame: Frame, change: Change): Frame[] {
    const { document } = frame;
    const response = objectOf(document.response);
    const listed = listOf(response.output).map(objectOf);
    const addition = change.additions.get(0) ?? {};
    const unseen = this.items.unseen(listed, change.source);
    const before = this.events([
      ...this.output.closeAll(document.type === "response.completed" ? "completed" : "incomplete"),
      ...[...editItems(unseen, change), ...itemsOf(addition)].flatMap((item) => this.output.add(item)),
    ]);
    // The last event may know more of an item than its own events did, such as its encrypted content.
    const relisted = (item: Json) => listed.find(({ id }) => id !== undefined && id === item.id) ?? item;
    const own = this.items.sentOf(change.source);
    const output = this.output.items.map((sent) => (own.has(sent) && !sent.isEdited ? relisted(sent.item) : sent.item));
    const mark = addition.repeatsReasoning && { [REPEAT_MARK]: [0] };
    return [...before, frame.with({ ...document, response: withOutput(response, output), ...mark })];
  }

  /** Opens the item at the client, if it is not open. */
  private reach(item: EngineItem): Frame[] {
    if (item.sent?.isOpen) return [];
    const before = this.events(this.output.endThought());
    const announced = objectOf(item.openers[0]?.document.item);
    if (this.renumbers) item.alias = this.output.aliasFor(announced);
    // The engine's own last events would repeat text that went out in the first item, or not at all.
    const isEdited = item.sent !== undefined || item.lostText === true;
    const sent = this.output.open(item.alias ? { ...announced, id: item.alias } : announced, isEdited);
    item.sent = sent;
    for (const { document } of item.openers) {
      const part = sent.partOf(document);
      if (part) part.opened = objectOf(document.part);
    }
    const renamed = (frame: Frame) => (item.alias && frame.document.item ? { item: sent.item } : undefined);
    return [...before, ...item.openers.map((frame) => this.placed(frame, item, renamed(frame)))];
  }

  /** The frame under its item's number and id at the client. */
  private placed(frame: Frame, { sent, alias }: EngineItem, fields?: Json): Frame {
    const { document } = frame;
    const isPlaced = !this.renumbers || (indexOf(document.output_index, -1) === sent?.index && !alias);
    if (isPlaced && !fields) return frame;
    const item_id = document.item_id && (alias ?? document.item_id);
    return frame.with({ ...document, item_id, output_index: sent?.index, ...fields });
  }

  private events(documents: Json[]): Frame[] {
    this.isReshaped ||= documents.length > 0;
    const like = this.created?.frame ?? new Frame(Buffer.from("event:"), true);
    return documents.map((document) => like.sibling(document));
  }

  private numbered(frames: Frame[]): Frame[] {
    return frames.map((frame) => {
      if (this.sequence === undefined || frame.document.type === undefined) return frame;
      const sequence_number = ++this.sequence;
      const isRight = !this.renumbers || frame.document.sequence_number === sequence_number;
      return isRight ? frame : frame.with({ ...frame.document, sequence_number });
    });
  }
}

function whole(frame: Frame, change: Change): Frame {
  const addition = change.additions.get(0) ?? {};
  const output = [...editItems(listOf(frame.document.output), change), ...itemsOf(addition)];
  return frame.with({
    ...withOutput(frame.document, output),
    ...(addition.repeatsReasoning && { [REPEAT_MARK]: [0] }),
  });
}
