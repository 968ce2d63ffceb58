// Edits whole content blocks.
import { parseExact } from "../../wire/exact-json.js";
import { isObject, type Json } from "../../wire/json.js";
import { type Addition, type Change, endingOf, type MadeCall } from "../writing.js";

export const thinkingBlock = (thinking: string): Json => ({ type: "thinking", thinking, signature: "" });

export const toolUse = ({ id, name }: MadeCall): Json => ({ type: "tool_use", id, name, input: {} });

export function stopReasonOf(addition: Addition | undefined): Json {
  const ending = addition && endingOf(addition);
  return ending ? { stop_reason: ending === "stop" ? "end_turn" : "tool_use" } : {};
}

/** A block that loses all its text goes, since the API refuses an empty one when the client sends it back. */
export function editBlocks(blocks: readonly unknown[], change: Change): unknown[] {
  const editors = { thinking: change.editor(0, "reasoning"), text: change.editor(0, "content") };
  return blocks.flatMap((block) => {
    if (!isObject(block)) return [block];
    const { type } = block;
    const json = type === "tool_use" ? change.nextArguments(block.input) : undefined;
    if (json !== undefined) return [{ ...block, input: parseExact(json) }];
    const edited = (type === "text" || type === "thinking") && editors[type](block[type]);
    if (!edited) return [block];
    const { kept, moved } = edited;
    return [...(moved ? [thinkingBlock(moved)] : []), ...(kept.trim() ? [{ ...block, [type]: kept }] : [])];
  });
}

export const blocksOf = ({ content, calls = [] }: Addition): Json[] => [
  ...(content === undefined ? [] : [{ type: "text", text: content }]),
  ...calls.map((call) => ({ ...toolUse(call), input: parseExact(call.arguments) })),
];
