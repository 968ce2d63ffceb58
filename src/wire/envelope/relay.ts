import type { Finish, OutputField, Recap, ReplyEvents, Sign, TextField } from "../events.js";
import { emit, isSameTarget, type Target, UNBATCHED_TOKENS } from "./run.js";

/** Until it is flattened, a joined string costs many times its length. */
const JOINED_CHARACTERS = 256;

export interface TextEvent {
  target: Target;
  text: string;
}

/** Passes a reader's events on, and tells the fast path whether a document did nothing but add text. */
export class EventRelay implements ReplyEvents {
  /** The reader has said that the reply closed properly. */
  closed = false;
  /** For chunks that come already parsed: they have no bytes to skim, but their text can still go on in batches. */
  joinsTexts = false;
  private count = 0;
  private latest: TextEvent | undefined;
  private joined: TextEvent | undefined;
  private unbatched = UNBATCHED_TOKENS;

  constructor(private readonly events: ReplyEvents) {}

  /** The text that has come since the last call, if that was the only event. */
  takeSoleText(): TextEvent | undefined {
    const sole = this.count === 1 ? this.latest : undefined;
    this.count = 0;
    this.latest = undefined;
    return sole;
  }

  flush(): void {
    const { joined } = this;
    this.joined = undefined;
    if (joined?.text) emit(this.events, joined.target, joined.text);
  }

  text(choice: number, field: TextField, text: string): void {
    this.add({ choice, field, call: 0 }, text);
  }

  callArguments(choice: number, call: number, json: string): void {
    this.add({ choice, field: undefined, call }, json);
  }

  identify(id: string, model: string, fingerprint: string): void {
    this.other().identify(id, model, fingerprint);
  }

  callName(choice: number, call: number, name: string): void {
    this.other().callName(choice, call, name);
  }

  callId(choice: number, call: number, id: string, opens: boolean): void {
    this.other().callId(choice, call, id, opens);
  }

  output(choice: number, phase: "content" | "tool_call"): void {
    this.other().output(choice, phase);
  }

  sign(choice: number, sign: Sign): void {
    this.other().sign(choice, sign);
  }

  violation(choice: number, field: OutputField | undefined): void {
    this.other().violation(choice, field);
  }

  recap(recap: Recap): void {
    this.other().recap(recap);
  }

  usage(outputTokens: number, reasoningTokens?: number): void {
    this.other().usage(outputTokens, reasoningTokens);
  }

  finish(choice: number, finish: Finish): void {
    this.other().finish(choice, finish);
  }

  fail(message: string): void {
    this.other().fail(message);
  }

  close(): void {
    this.closed = true;
    this.other().close();
  }

  private add(target: Target, text: string): void {
    if (this.joinsTexts) this.join(target, text);
    else emit(this.events, target, text);
    this.count++;
    this.latest = { target, text };
  }

  private join(target: Target, text: string): void {
    if (this.joined && !isSameTarget(this.joined.target, target)) this.interrupt();
    this.joined ??= { target, text: "" };
    this.joined.text += text;
    if (this.unbatched <= 0 && this.joined.text.length < JOINED_CHARACTERS) return;
    if (text.trim() !== "") this.unbatched--;
    emit(this.events, target, this.joined.text);
    this.joined.text = "";
  }

  private interrupt(): void {
    this.flush();
    this.unbatched = UNBATCHED_TOKENS;
  }

  private other(): ReplyEvents {
    this.count++;
    this.interrupt();
    return this.events;
  }
}
