// The one text that a grammar forces. The scripted model obeys no EBNF or regular expression that leaves more open.
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t" };
const LITERAL = /"((?:[^"\\]|\\.)*)"/gs;

const unescaped = (text: string) =>
  text.replace(/\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)/gs, (_, code: string) =>
    code.length > 1 ? String.fromCodePoint(Number.parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? code),
  );

/** The first alternative of `root ::= "..." | "..."`, which is also how vLLM passes on a choice. */
export function textOfEbnf(grammar: string): string {
  const first = /^\s*root\s*::=((?:\s*"(?:[^"\\]|\\.)*")+)\s*(?:\||$)/s.exec(grammar)?.[1];
  if (first === undefined) throw new Error('The scripted model obeys only EBNF of the form root ::= "text".');
  return [...first.matchAll(LITERAL)].map(([, text = ""]) => unescaped(text)).join("");
}

export function textOfRegex(pattern: string): string {
  const literal = /^\^?((?:[^\\^$.*+?()[\]{}|]|\\[^dDwWsSbB])*)\$?$/s.exec(pattern)?.[1];
  if (literal === undefined) throw new Error("The scripted model obeys only a regular expression that is a literal.");
  return unescaped(literal);
}
