import type { CaptureFile, CaptureLine } from "../telemetry/capture.js";
import type { Recorder } from "../telemetry/recorder.js";
import { ByteStore, budget } from "../wire/budget.js";
import { MAX_BYTES } from "../wire/limits.js";

/** Capture may fill only this much of the budget, so that it can never blind the watcher. */
const SHARE = 0.5;

/** A capture line without its two long fields. */
type LineHead = Omit<CaptureLine, "request" | "body">;

/** A reply's bytes, kept in case it turns out to be anomalous. Its failures cost nothing but the capture. */
export class Recording {
  private readonly body: ByteStore;
  private failure: unknown;
  private readonly plans: { file: CaptureFile; failed(error: unknown): void; request: string; line: LineHead }[] = [];

  constructor(capacity: number) {
    this.body = new ByteStore("a reply to capture", Math.min(MAX_BYTES.capturedReply, capacity), SHARE);
  }

  get isWanted(): boolean {
    return this.plans.length > 0;
  }

  add(chunk: Uint8Array | string): void {
    if (this.failure !== undefined) return;
    try {
      this.body.append(typeof chunk === "string" ? Buffer.from(chunk) : chunk);
    } catch (error) {
      this.failure = error;
      this.body.clear();
    }
  }

  /** The request is serialised now, because the gateway may change its object once the reply has ended. */
  plan(file: CaptureFile, recorder: Recorder, requestJson: () => string, line: LineHead): void {
    const failed = (error: unknown) => recorder.error("capture", error);
    try {
      if (this.plans.every((plan) => plan.file.path !== file.path))
        this.plans.push({ file, failed, request: requestJson(), line });
    } catch (error) {
      failed(error);
    }
  }

  save(): void {
    const body = this.body.take();
    for (const { file, failed, request, line } of this.plans.splice(0)) {
      const size = body.buffer.byteLength + request.length;
      try {
        if (this.failure !== undefined) throw this.failure;
        budget.reserve(size, SHARE);
        file
          .append(() => ({ ...line, request, body: body.toString() }))
          .catch(failed)
          .finally(() => budget.release(size));
      } catch (error) {
        failed(error);
      }
    }
  }

  release(): void {
    this.body.clear();
  }
}
