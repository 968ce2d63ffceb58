const WAIT_MS = {
  /** A heartbeat keeps its place this long, so that a reply which is held only briefly keeps its bytes' order. */
  heartbeat: 250,
  /** For the usage and the end mark that follow a finish, or for the body of an error status. */
  finish: 2000,
  /** A try with no answer waits this much longer for its usage, and a faulty one for its end mark. */
  endMark: 8000,
  /** Well under the 60 s after which load balancers cut a silent stream. */
  silence: 15_000,
};

/** "answer" is `retry.holdMs`. */
export type Wait = keyof typeof WAIT_MS | "answer";

/** The deadlines of a reply that is holding something, on one timer. */
export class Deadlines {
  private readonly running = new Map<Wait, number>();
  private timer: NodeJS.Timeout | undefined;
  private firesAt = Infinity;

  constructor(
    private readonly answerMs: number,
    private readonly onDue: (wait: Wait) => void,
  ) {}

  get isIdle(): boolean {
    return this.running.size === 0;
  }

  /** Starts the wait, unless it is running already, or ends it. */
  set(wait: Wait, isOn: boolean): void {
    if (!isOn) this.running.delete(wait);
    else if (!this.running.has(wait)) {
      this.running.set(wait, performance.now() + (wait === "answer" ? this.answerMs : WAIT_MS[wait]));
      this.arm();
    }
  }

  stop(): void {
    this.running.clear();
    clearTimeout(this.timer);
    this.firesAt = Infinity;
  }

  private arm(): void {
    const first = Math.min(...this.running.values());
    if (first >= this.firesAt) return;
    clearTimeout(this.timer);
    this.firesAt = first;
    this.timer = setTimeout(() => this.fire(first), Math.max(0, first - performance.now())).unref();
  }

  private fire(time: number): void {
    this.firesAt = Infinity;
    for (const [wait, deadline] of [...this.running]) {
      if (deadline <= time && this.running.delete(wait)) this.onDue(wait);
    }
    this.arm();
  }
}
