// Turns the forms' tags into steps for a cursor.

export type Slot = "name" | "id" | "key" | "type" | "_";

export type TagStep = { literal: string } | { slot: Slot } | "space";

/** Look-alike characters as one, which the detector also takes them for. The length stays the same. */
export const folded = (text: string) => text.replace(/[｜‖│∣]/g, "|").replaceAll("▁", "_");

const compiled = new Map<string, TagStep[]>();

export function stepsOf(tag: string): TagStep[] {
  let steps = compiled.get(tag);
  if (steps === undefined) {
    const parts = folded(tag.trim()).split(/( +|\$(?:name|id|key|type|_))/);
    steps = parts.filter(Boolean).map(toStep);
    compiled.set(tag, steps);
  }
  return steps;
}

function toStep(part: string): TagStep {
  if (part.startsWith(" ")) return "space";
  return part.startsWith("$") ? { slot: part.slice(1) as Slot } : { literal: part };
}

const patterns = new Map<string, RegExp>();

/** Finds a tag in folded text, as far as its first slot. */
export function patternOf(tag: string): RegExp {
  let pattern = patterns.get(tag);
  if (pattern === undefined) {
    const head = folded(tag.split("$")[0] as string);
    pattern = new RegExp(head.replace(/[[\]|(){}.*+?^\\]/g, "\\$&").replaceAll(" ", "\\s*"));
    patterns.set(tag, pattern);
  }
  return pattern;
}
