/**
 * A piece of markup, or the alternatives for it in the order to try them. "" lets it be missing.
 * A space stands for any whitespace or none. `$name`, `$id`, `$key` and `$type` are read; `$_` is a word to pass over.
 */
export type Tag = string | readonly string[];

interface Tags {
  open: Tag;
  close: Tag;
}

/** One argument, as an element that holds its bare value. */
export interface Argument extends Tags {
  /** The template puts one newline on each side of a value. */
  padded?: true;
  cdata?: true;
  /** A value may be further elements. */
  nests?: true;
  /** Inside a value, this means that the value's closer went missing. */
  stray?: string;
}

/** How one call is written. */
export type Syntax = Tags &
  (
    | { shape: "json"; nameIsKey?: true }
    | { shape: "header" }
    | { shape: "elements"; argument: Argument }
    | { shape: "python" }
    | { shape: "gemma"; quote: string }
  );

/** A block of markup: one call or more, and what stands around them all. */
export interface Form extends Partial<Tags> {
  calls: readonly Syntax[];
  between?: Tag;
  /** It has no marker, so it counts only as the whole answer. */
  bare?: true;
  /** The only call ids that its chat template accepts in the next turn. */
  ids?: RegExp;
}
