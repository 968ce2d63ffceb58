/** A problem that the user can fix. It is printed without a stack. */
export class LabError extends Error {}

/** The entry of that name, or an error that lists the names. */
export function lookUp<T>(kind: string, table: Record<string, T>, name: string): T {
  const entry = Object.entries(table).find(([key]) => key === name.toLowerCase());
  if (entry) return entry[1];
  throw new LabError(`Unknown ${kind} ${JSON.stringify(name)}. Choose one of: ${Object.keys(table).join(", ")}.`);
}
