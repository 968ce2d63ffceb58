// Exact one-sided tests. The samples are too small, and the rates too low, for the normal approximation.
import type { Share } from "../../tally.js";

const LOG_FACTORIALS = [0];

function logFactorial(n: number): number {
  for (let at = LOG_FACTORIALS.length; at <= n; at++)
    LOG_FACTORIALS.push((LOG_FACTORIALS[at - 1] as number) + Math.log(at));
  return LOG_FACTORIALS[n] as number;
}

const logChoose = (n: number, k: number) => logFactorial(n) - logFactorial(k) - logFactorial(n - k);

function tail(from: number, to: number, logChance: (count: number) => number): number {
  let sum = 0;
  for (let count = from; count <= to; count++) sum += Math.exp(logChance(count));
  return Math.min(1, sum);
}

/** The chance of this count or a higher one, if the true rate were `rate`. */
export function binomialTail({ count, of }: Share, rate: number): number {
  if (count === 0 || rate === 1) return 1;
  return tail(count, of, (k) => logChoose(of, k) + k * Math.log(rate) + (of - k) * Math.log1p(-rate));
}

/** Fisher's test: the chance that `a` would get this many of the two counts, or more, if both had one true rate. */
export function fisherTail(a: Share, b: Share): number {
  const both = a.count + b.count;
  const all = logChoose(a.of + b.of, both);
  return tail(a.count, Math.min(a.of, both), (k) => logChoose(a.of, k) + logChoose(b.of, both - k) - all);
}
