import { type Json, listOf, objectOf, stringOf } from "../../wire/json.js";
import { newId } from "../writing.js";
import { reasoningItem } from "./edit.js";
import { SentItem } from "./sent-item.js";

/** The output as the client has it, over every try. Its methods return the events that bring the client up to date. */
export class SentOutput {
  readonly items: SentItem[] = [];
  /** Where moved text goes. */
  private thought: SentItem | undefined;

  private readonly ids = new Set<unknown>();

  /** A new id, if the client already has an item under this one's. Two tries may use the same. */
  aliasFor({ id }: Json): string | undefined {
    return id !== undefined && this.ids.has(id) ? newId(stringOf(id).replace(/_.*/s, "")) : undefined;
  }

  /** Gives an item the next number. */
  open(item: Json, isEdited: boolean): SentItem {
    const sent = new SentItem(this.items.length, item);
    sent.isEdited = isEdited;
    this.items.push(sent);
    this.ids.add(item.id);
    return sent;
  }

  /** Adds a whole item that the engine did not stream. */
  add(item: Json): Json[] {
    const sent = this.open({ ...item, id: this.aliasFor(item) ?? item.id }, true);
    const text = stringOf(item.arguments ?? objectOf(listOf(item.content)[0]).text);
    return [...sent.announce(), ...sent.append(text), ...sent.close("completed")];
  }

  think(text: string): Json[] {
    if (this.thought?.isOpen) return this.thought.append(text);
    this.thought = this.open(reasoningItem(""), true);
    return [...this.thought.announce(), ...this.thought.append(text)];
  }

  endThought(): Json[] {
    return this.thought?.isOpen ? this.thought.close("completed") : [];
  }

  closeAll(status: "completed" | "incomplete"): Json[] {
    return this.items.flatMap((sent) => (sent.isOpen ? sent.close(status) : []));
  }
}
