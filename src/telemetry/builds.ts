// The series budget for fingerprints. Builds come and go for as long as a gateway runs, so old ones must make room.
import { BUILD_RESPONSES, type Point } from "./metrics.js";
import { OTHER } from "./series.js";

/** A build has two series, and the OpenTelemetry SDK keeps 2,000 for an instrument. */
const MAX_BUILDS = 900;
const MAX_PER_UPSTREAM = 32;

export interface Build {
  model: string;
  upstream: string;
  fingerprint: string;
}

const UNNAMED: Build = { model: OTHER, upstream: OTHER, fingerprint: OTHER };

const pointOf = ({ model, upstream, fingerprint }: Build, isHarmed: boolean, value: number): Point => ({
  metric: BUILD_RESPONSES,
  labels: { model, upstream, fingerprint, harmed: String(isHarmed) },
  value,
});

/** Moves a key to the end of a map, so that the first key is always the one that was used least recently. */
function touch<Value>(map: Map<string, Value>, key: string, value: Value): void {
  map.delete(key);
  map.set(key, value);
}

export class BuildBudget {
  /** By model and upstream, and then by fingerprint. A build that has no series of its own is `UNNAMED`. */
  private readonly upstreams = new Map<string, Map<string, Build>>();
  private remembered = 0;
  private named = 0;

  /** `remove` is for a destination that can delete a series. OpenTelemetry's SDK cannot. */
  constructor(private readonly remove?: (point: Point) => void) {}

  /** What one reply adds. */
  place(build: Build, isHarmed: boolean): Point[] {
    const key = `${build.model}\n${build.upstream}`;
    const builds = this.upstreams.get(key) ?? new Map<string, Build>();
    touch(this.upstreams, key, builds);
    const known = builds.get(build.fingerprint);
    if (known && known !== UNNAMED) {
      touch(builds, build.fingerprint, known);
      return [pointOf(known, isHarmed, 1)];
    }
    // Where room is never given back, a server that sends a new fingerprint with each reply must not use it up.
    const looksReal = known !== undefined || builds.size < MAX_PER_UPSTREAM;
    const placed = this.remove || (looksReal && this.named < MAX_BUILDS) ? build : UNNAMED;
    if (placed === build) this.named++;
    if (!known) this.remembered++;
    touch(builds, build.fingerprint, placed);
    if (builds.size > MAX_PER_UPSTREAM) this.dropOldest(key);
    if (this.remembered > MAX_BUILDS) this.dropOldest(this.upstreams.keys().next().value as string);
    // The other series starts at 0, so that a rate sees its first reply.
    return [pointOf(placed, isHarmed, 1), pointOf(placed, !isHarmed, 0)];
  }

  private dropOldest(key: string): void {
    const builds = this.upstreams.get(key) as Map<string, Build>;
    const [fingerprint, build] = builds.entries().next().value as [string, Build];
    builds.delete(fingerprint);
    this.remembered--;
    if (builds.size === 0) this.upstreams.delete(key);
    for (const isHarmed of [true, false]) this.remove?.(pointOf(build, isHarmed, 0));
  }
}
