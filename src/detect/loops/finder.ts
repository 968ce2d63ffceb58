import { detached } from "../limits.js";
import { isCertain } from "./exact.js";
import { Probe, type ProbeRange, type Repeat, SAMPLE } from "./probe.js";

/** Short units are looked for often and not far, and long ones seldom. */
const RANGES: ProbeRange[] = [
  { reach: 96, stride: 307 },
  { reach: 1024, stride: 1531 },
  { reach: 8192, stride: 8209 },
];
/** Tokens are read this many characters at a time. */
const BATCH = 96;
/** A cut may leave half a character, and a parser may close the string and the object that it was in. */
const DEBRIS = 8;

/** Follows one text, in constant memory, and knows whether it ends in a repeat. */
export class LoopFinder {
  private probes: Probe[] | undefined;
  /** The tail of what the probes have read, and after it the `unread` characters. It starts at the offset `base`. */
  private text = "";
  private base = 0;
  private unread = 0;

  /** `kept`: how many of the text's last characters `tail` is to have. */
  constructor(private readonly kept = SAMPLE) {}

  push(text: string): void {
    this.text += text;
    this.unread += text.length;
    if (this.unread >= BATCH && this.isLong) this.read();
  }

  get length(): number {
    return this.base + this.text.length;
  }

  get tail(): string {
    return this.text.slice(-this.kept);
  }

  get isLong(): boolean {
    return this.probes !== undefined || this.text.length >= SAMPLE + BATCH;
  }

  get isCertain(): boolean {
    const certain = ({ isRunning, run }: Probe) => isRunning && isCertain(run as Repeat);
    if (!this.probes?.some(certain)) return false;
    this.read(); // the last few tokens may have ended it
    return this.probes.some(certain);
  }

  /** The runs in which the text ends, longest first. */
  runs(wasCut: boolean): Repeat[] {
    if (this.probes === undefined) return [];
    this.read();
    return this.probes
      .flatMap(({ run, isRunning }) =>
        run && (isRunning || (wasCut && this.length - run.to <= run.period + DEBRIS)) ? run : [],
      )
      .sort((a, b) => a.from - b.from);
  }

  /** Frees what is kept of the text so far. Any further text is read afresh, at its true offset. */
  forget(): void {
    this.base = this.length;
    this.text = "";
    this.unread = 0;
    this.probes = undefined;
  }

  private read(): void {
    const { text, base } = this;
    this.probes ??= RANGES.map((range) => new Probe(range, base));
    for (const probe of this.probes) probe.read(text, base);
    this.text = detached(this.tail);
    this.unread = 0;
    this.base += text.length - this.text.length;
  }
}
