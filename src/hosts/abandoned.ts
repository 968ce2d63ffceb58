const registry = new FinalizationRegistry<() => void>((cleanUp) => cleanUp());

/**
 * Calls `cleanUp` once `holder` is garbage-collected. A reader may simply drop a stream, and no event tells of that.
 * `cleanUp` must not refer to `holder`, not even through a scope that they share.
 */
export function whenAbandoned(holder: object, cleanUp: () => void): void {
  registry.register(holder, cleanUp);
}
