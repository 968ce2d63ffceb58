// Finds exact repeats cheaply. It takes a sample of the text and looks ahead for it with `indexOf`. Only if the sample
// comes again does it hash the text, a unit at a time. All steps go by offsets, so chunking does not change the result.
import { detached } from "../limits.js";
import { codeAt } from "../text/characters.js";

export const SAMPLE = 32;

/** The commonest characters, with which a sample should not start. It waits at most `LONGEST_WAIT` for another. */
const COMMON = Uint8Array.from({ length: 128 }, (_, code) =>
  Number(" etaoinsrhldcum".includes(String.fromCharCode(code))),
);
const LONGEST_WAIT = 16;

/** A stretch of text that is one unit over and over. */
export interface Repeat {
  from: number;
  to: number;
  period: number;
  /** Its first characters. */
  sample: string;
}

export interface ProbeRange {
  /** The longest unit that it finds. */
  reach: number;
  /** How far apart its samples are. A prime, so that they do not all fall on one place in a unit. */
  stride: number;
}

export class Probe {
  /** The latest run, which may have ended. */
  run: Repeat | undefined;
  private sample = "";
  private sampleAt = 0;
  /** The offset of the next character to read. */
  private at: number;
  /** How far ahead the sample came again, or 0. */
  private period = 0;
  private unitEnd = 0;
  private hash = 0;
  private unitHash: number | undefined;

  constructor(
    private readonly range: ProbeRange,
    start: number,
  ) {
    this.at = start;
  }

  /** The text is still inside `run`, as far as its last whole unit shows. */
  get isRunning(): boolean {
    return this.period > 0 && this.run?.from === this.sampleAt;
  }

  /** `text` starts at the offset `base`, and overlaps the text before it by at least a sample. */
  read(text: string, base: number): void {
    const end = base + text.length;
    while (this.at + (this.period > 0 ? 1 : SAMPLE) <= end) {
      if (this.period > 0) this.follow(text, base);
      else if (this.sample !== "") this.seek(text, base);
      else this.takeSample(text, base);
    }
    if (this.sampleAt >= base && this.sample !== "") this.sample = detached(this.sample);
  }

  /** `indexOf` stops at every copy of the sample's first character, so it is fastest if that one is rare. */
  private takeSample(text: string, base: number): void {
    const at = this.at++;
    const code = codeAt(text, at - base);
    if (code < COMMON.length && COMMON[code] === 1 && at % LONGEST_WAIT !== 0) return;
    this.sampleAt = at;
    this.sample = text.slice(at - base, at - base + SAMPLE);
  }

  private seek(text: string, base: number): void {
    const { sampleAt, range } = this;
    const last = Math.min(sampleAt + range.reach, base + text.length - SAMPLE);
    const found = text.slice(this.at - base, last - base + SAMPLE).indexOf(this.sample);
    if (found >= 0) {
      this.period = this.at + found - sampleAt;
      this.at += found + SAMPLE;
      this.unitEnd = this.at + this.period;
      this.unitHash = undefined;
    } else if (last < sampleAt + range.reach) this.at = last + 1;
    else this.restart(sampleAt + range.stride);
  }

  private follow(text: string, base: number): void {
    const to = Math.min(this.unitEnd, base + text.length);
    let { hash } = this;
    for (let at = this.at - base; at < to - base; at++) hash = (Math.imul(hash, 0x01000193) + codeAt(text, at)) | 0;
    this.at = to;
    this.hash = to < this.unitEnd ? hash : 0;
    if (to < this.unitEnd) return;
    this.unitEnd += this.period;
    if (this.unitHash === undefined) this.unitHash = hash;
    // The sample may come twice within one unit, so the next is taken at another place in it.
    else if (hash !== this.unitHash) this.restart(to + (to % 61));
    else if (this.run?.from === this.sampleAt) this.run.to = to;
    else this.run = { from: this.sampleAt, to, period: this.period, sample: detached(this.sample) };
  }

  private restart(at: number): void {
    this.at = at;
    this.sample = "";
    this.period = 0;
  }
}
