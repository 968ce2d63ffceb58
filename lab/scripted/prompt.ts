// What the scripted model reads from a rendered prompt.
import type { Schema } from "./example.js";

export interface ListedTool {
  name: string;
  parameters: Schema;
}

function parsed(text = "") {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Qwen and DeepSeek V4 list a tool on each line. */
function jsonTools(prompt: string): ListedTool[] {
  return [...prompt.matchAll(/^\{.*\}$/gm)].flatMap(([line]) => {
    const tool = parsed(line)?.function ?? parsed(line);
    const isTool = typeof tool?.name === "string" && !("arguments" in tool);
    return isTool ? [{ name: tool.name, parameters: tool.parameters ?? {} }] : [];
  });
}

/** Nemotron and Qwen3-Coder give each keyword of a parameter's schema an element. */
function xmlTools(prompt: string): ListedTool[] {
  const schemaOf = (elements: string): Schema =>
    Object.fromEntries([...elements.matchAll(/^<(\w+)>(.*)<\/\1>$/gm)].map(([, key, v]) => [key, parsed(v) ?? v]));
  return [...prompt.matchAll(/<function>\n<name>(.*?)<\/name>(.*?)<\/function>/gs)].map(([, name = "", body = ""]) => {
    const parameters = [...body.matchAll(/<parameter>\n<name>(.*?)<\/name>(.*?)<\/parameter>/gs)];
    const properties = Object.fromEntries(parameters.map(([, key, elements = ""]) => [key, schemaOf(elements)]));
    return { name, parameters: { properties } };
  });
}

/** DeepSeek V3.1's own template lists no tools. The ones that the engines offer for it use headings. */
function markdownTools(prompt: string): ListedTool[] {
  const sections = [...prompt.matchAll(/^### (\S+)\nDescription: .*\n+Parameters: (.*)$/gm)];
  return sections.map(([, name = "", parameters]) => ({ name, parameters: parsed(parameters) ?? {} }));
}

export const offeredTools = (prompt: string) => [...jsonTools(prompt), ...xmlTools(prompt), ...markdownTools(prompt)];

/** The script of the last `[[say:HEX]]`: a text, or a list of texts. */
export function script(prompt: string): string | string[] | undefined {
  const hex = [...prompt.matchAll(/\[\[say:([0-9a-f]+)\]\]/gi)].at(-1)?.[1];
  if (hex === undefined) return undefined;
  const words = parsed(Buffer.from(hex, "hex").toString());
  if ([words].flat().every((word) => typeof word === "string")) return words;
  throw new Error("[[say:HEX]] must hold a JSON string, or a JSON list of strings.");
}
