import { type Json, objectOf } from "../../wire/json.js";

/** The type of block that each type of delta belongs to. Arguments may belong to any other. */
const BLOCK_TYPES = new Map<unknown, string>([
  ["text_delta", "text"],
  ["thinking_delta", "thinking"],
  ["signature_delta", "thinking"],
]);

/** Checks that one try's blocks are numbered in order, and that each delta is for an open block of its own type. */
export class BlockOrder {
  private count: number | undefined;
  /** The types of the open blocks, by number. */
  private readonly open = new Map<unknown, unknown>();

  accepts({ type, index, content_block, delta }: Json): boolean {
    const block = this.open.get(index);
    switch (type) {
      case "message_start":
        if (this.count !== undefined) return false;
        this.count = 0;
        return true;
      case "content_block_start":
        this.open.set(index, objectOf(content_block).type);
        return this.count !== undefined && index === this.count++;
      case "content_block_delta": {
        const kind = objectOf(delta).type;
        if (kind === "input_json_delta") return block !== undefined && block !== "text" && block !== "thinking";
        return block !== undefined && block === (BLOCK_TYPES.get(kind) ?? block);
      }
      case "content_block_stop":
        return this.open.delete(index);
    }
    return true;
  }
}
