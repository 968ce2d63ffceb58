// Edits a chat message or delta in place, under every name that its text may have.
import { parseExact } from "../../wire/exact-json.js";
import { isObject, type Json, listOf, objectOf, stringOf } from "../../wire/json.js";
import type { Change } from "../writing.js";
import { REASONING_KEYS } from "./reader.js";

type Editor = ReturnType<Change["editor"]>;

/** Returns the text that is to move. */
function editKey(holder: Json | unknown[], key: string | number, edit: Editor, empty: "" | null = ""): string {
  const fields = holder as Record<string | number, unknown>;
  const edited = edit(fields[key]);
  if (edited) fields[key] = edited.kept || empty;
  return edited?.moved ?? "";
}

/** Mistral and Databricks send `content` as a list of typed parts, with reasoning among them. */
function editParts(parts: unknown[], edit: Editor, editReasoning?: Editor): string {
  let moved = "";
  for (const [at, part] of parts.entries()) {
    if (!isObject(part)) moved += editKey(parts, at, edit);
    else if (editReasoning && (part.type === "thinking" || part.type === "reasoning")) {
      const key = ["thinking", "summary"].find((name) => part[name]) ?? "text";
      const inner = part[key];
      if (Array.isArray(inner)) editParts(inner, editReasoning);
      else editKey(part, key, editReasoning);
    } else moved += editKey(part, "text", edit);
  }
  return moved;
}

/** OpenRouter passes a provider's reasoning on in this way. In a stream the format comes first, and the signature last. */
const isSigned = ({ signature, format }: Json) => Boolean(signature) || /^(?:anthropic|google)/.test(stringOf(format));

/** `thinking_blocks` stay as they are: they are LiteLLM's copy of Anthropic's signed thoughts, for the next turn. */
function editReasoning(message: Json, editor: () => Editor, empty: "" | null): void {
  for (const key of REASONING_KEYS) editKey(message, key, editor(), empty);
  const details = listOf(message.reasoning_details).filter(isObject);
  if (details.some(isSigned)) return;
  const edit = editor();
  for (const detail of details) editKey(detail, ["text", "summary"].find((key) => detail[key]) ?? "thinking", edit);
}

function editCalls(message: Json, change: Change): void {
  const calls = listOf(message.tool_calls).map((call) => objectOf(call).function);
  for (const call of (calls.length > 0 ? calls : [message.function_call]).filter(isObject)) {
    const json = change.nextArguments(call.arguments);
    if (json !== undefined) call.arguments = typeof call.arguments === "string" ? json : parseExact(json);
  }
}

export function editMessage(
  message: Json,
  choice: number,
  change: Change,
  { reasoningKeys, isWhole }: { reasoningKeys: string[]; isWhole: boolean },
): void {
  const empty = isWhole ? null : "";
  const reasoning = () => change.editor(choice, "reasoning");
  const content = change.editor(choice, "content");
  editReasoning(message, reasoning, empty);
  const moved = Array.isArray(message.content)
    ? editParts(message.content, content, reasoning())
    : editKey(message, "content", content);
  if (moved !== "") for (const key of reasoningKeys) message[key] = stringOf(message[key]) + moved;
  editCalls(message, change);
}
