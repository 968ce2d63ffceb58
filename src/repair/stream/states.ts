// The states of one try. docs/contributing.md has them as a table.

export type TryState =
  /** Another try may still replace it, so its answer, calls and ending are held. Reasoning goes out. */
  | "open"
  /** The client gets this try. A frame is held only while a mend may change it. */
  | "committed"
  /** Nothing more is mended or held, but the writer has renumbered the reply, and so must write it to its end. */
  | "finishing"
  /** It has ended, and keeps its last frames in case no better try comes. */
  | "aside"
  /** Bytes go out as they come. */
  | "passing"
  /** The client has had an ending of ours, and gets nothing more. */
  | "ended"
  | "closed";

const TRANSITIONS = {
  commit: { from: ["open", "aside"], to: "committed" },
  setAside: { from: ["open"], to: "aside" },
  stopMending: { from: ["open", "committed"], to: "finishing" },
  pass: { from: ["open", "committed", "finishing"], to: "passing" },
  endEarly: { from: ["open", "committed", "finishing", "passing"], to: "ended" },
  close: { from: ["open", "committed", "finishing", "aside", "passing", "ended", "closed"], to: "closed" },
} satisfies Record<string, { from: TryState[]; to: TryState }>;

export type TryTransition = keyof typeof TRANSITIONS;

export function stateAfter(state: TryState, transition: TryTransition): TryState {
  const { from, to }: { from: TryState[]; to: TryState } = TRANSITIONS[transition];
  if (!from.includes(state)) throw new Error(`a try that is ${state} cannot ${transition}`);
  return to;
}

/** Why a try is judged. */
export type TryEnding =
  /** The engine finished it, or sent an error in it. */
  | "finished"
  /** It is in an exact loop. */
  | "looping"
  /** Its stream ended or broke before any finish. */
  | "cut"
  | "stalled"
  /** The process is about to end. */
  | "shutdown"
  /** Its status is not 2xx. */
  | "refused"
  /** It cannot be read, or written anew. */
  | "unreadable";
