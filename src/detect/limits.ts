/** Each has a row in docs/limits.md. */
export const LIMITS = {
  choices: 128,
  callsPerChoice: 1024,
  /** In characters, for one call. */
  toolArguments: 16 * 2 ** 20,
  argumentDepth: 256,
  /** In characters: the arguments and JSON answers of one reply that are kept, to be checked against a schema. */
  keptJson: 512 * 2 ** 10,
  /** For the schemas of one reply. A step is about one value against one part of a schema. */
  schemaSteps: 100_000,
  schemaDepth: 256,
  transitions: 64,
  label: 128,
  marker: 64,
  engineMessage: 400,
};

/** A copy. V8's slices keep the larger string alive, but slicing a sum makes V8 copy its parts first. */
export const detached = (text: string) => ` ${text}`.slice(1);

/** A name fit for a label or a span: short, well formed, and on one line. */
export function toLabel(text: string): string {
  if (text.length <= LIMITS.label && /^[ -~]*$/.test(text)) return text;
  return detached(
    text
      .slice(0, LIMITS.label)
      .toWellFormed()
      .replace(/[\p{Cc}\u2028\u2029]/gu, "_"),
  );
}
