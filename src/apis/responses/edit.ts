// Edits whole output items.
import { type Json, listOf, objectOf } from "../../wire/json.js";
import { type Addition, type Change, newId } from "../writing.js";
import { textOf } from "./protocol.js";

export const reasoningItem = (text: string): Json => ({
  id: newId("rs"),
  type: "reasoning",
  summary: [],
  content: [{ type: "reasoning_text", text }],
});

export function itemsOf({ content, calls = [] }: Addition): Json[] {
  const status = "completed";
  const part = { type: "output_text", text: content, annotations: [] };
  return [
    ...(content === undefined
      ? []
      : [{ id: newId("msg"), type: "message", role: "assistant", status, content: [part] }]),
    ...calls.map(({ id, ...call }) => ({
      id: newId("fc"),
      type: "function_call",
      status,
      call_id: id,
      ...call,
    })),
  ];
}

/** An item that loses all its text goes. */
export function editItems(items: readonly unknown[], change: Change): Json[] {
  const editors = { message: change.editor(0, "content"), reasoning: change.editor(0, "reasoning") };
  return items.map(objectOf).flatMap((item) => {
    const { type } = item;
    const json = type === "function_call" ? change.nextArguments(item.arguments) : undefined;
    if (json !== undefined) return [{ ...item, arguments: json }];
    if (type !== "message" && type !== "reasoning") return [item];

    const key = textOf(item.content) === "" ? "summary" : "content";
    const partType = type === "message" ? "output_text" : "reasoning_text";
    const given = typeof item[key] === "string" ? [{ type: partType, text: item[key] }] : listOf(item[key]);
    const edits = given.map((part) => editors[type](objectOf(part).text));
    if (edits.every((edited) => edited === undefined)) return [item];
    const parts = given.flatMap((part, at) => {
      const text = edits[at]?.kept;
      return text === undefined ? [part] : text === "" ? [] : [{ ...objectOf(part), text }];
    });
    const moved = edits.map((edited) => edited?.moved ?? "").join("");
    const stays = parts.length > 0 || item.encrypted_content;
    return [...(moved ? [reasoningItem(moved)] : []), ...(stays ? [{ ...item, [key]: parts }] : [])];
  });
}

/** Some servers also give the answer as one string. */
export function withOutput(response: Json, output: Json[]): Json {
  const answer = () => output.map((item) => (item.type === "message" ? textOf(item.content) : "")).join("");
  return { ...response, output, ...(typeof response.output_text === "string" && { output_text: answer() }) };
}
