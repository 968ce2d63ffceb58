/** A stall is looked for this many times in `stallMs`, so it is found at most a quarter late. */
const CHECKS = 4;

/** Finds a stream whose text has stopped. It polls, so that a token costs no timer. */
export class StallTimer {
  private readonly timer: NodeJS.Timeout;
  private lastProgress: number | undefined;
  private idleChecks = 0;

  /** `progress` gives a number that grows with the text, or undefined while the time is not to count. */
  constructor(
    stallMs: number,
    private readonly progress: () => number | undefined,
    private readonly onStall: () => void,
  ) {
    this.timer = setInterval(() => this.check(), stallMs / CHECKS).unref();
  }

  restart(): void {
    this.lastProgress = undefined;
  }

  stop(): void {
    clearInterval(this.timer);
  }

  private check(): void {
    const progress = this.progress();
    if (progress === undefined) return;
    this.idleChecks = progress === this.lastProgress ? this.idleChecks + 1 : 0;
    this.lastProgress = progress;
    if (this.idleChecks >= CHECKS) this.onStall();
  }
}
