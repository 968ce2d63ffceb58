// Questions put to the alert model, with Poisson arrivals of which half offer tools.
import { GROUP_INTERVAL_SECONDS, GROUP_WAIT_SECONDS, TIMING } from "../alerts/policy.js";
import { type Arrivals, alertModel, STEP_SECONDS, type Tuning } from "./alert-model.js";
import { poisson, type Random } from "./random.js";

export interface Traffic {
  perMinute: number;
  faultRate: number;
  /** How many faults come together, as when a client repeats a bad prompt. The mean rate stays the same. */
  clump?: number;
}

const MINUTE = 60 / STEP_SECONDS;
const HOUR = 60 * MINUTE;

export function arrivals({ perMinute, faultRate, clump = 1 }: Traffic, random: Random): Arrivals {
  const mean = perMinute / MINUTE / 2;
  const half = () => {
    const faults = clump * poisson((mean * faultRate) / clump, random);
    return { faults, replies: faults + poisson(mean * (1 - faultRate), random) };
  };
  return { plain: half(), tools: half() };
}

/** A model whose longest window is full of healthy traffic, which a new fault has to outweigh. */
function afterHealthyHour(perMinute: number, random: Random, tuning?: Tuning) {
  const step = alertModel(tuning);
  for (let i = 0; i < TIMING.slowSeconds / STEP_SECONDS; i++) step(arrivals({ perMinute, faultRate: 0 }, random));
  return step;
}

/** Infinity if it has not fired within a day. */
export function minutesToFire(traffic: Traffic, random: Random, tuning?: Tuning): number {
  const step = afterHealthyHour(traffic.perMinute, random, tuning);
  for (let i = 1; i <= 24 * HOUR; i++) if (step(arrivals(traffic, random))) return i / MINUTE;
  return Number.POSITIVE_INFINITY;
}

/** Whether a healthy model pages when one client repeats a bad prompt with tools this often, over five minutes. */
export function pagesForOneClient(perMinute: number, repeats: number, random: Random): boolean {
  const step = afterHealthyHour(perMinute, random);
  const sentBy = (steps: number) => Math.round(repeats * Math.min(1, steps / (5 * MINUTE)));
  for (let i = 0; i < HOUR; i++) {
    const { plain, tools } = arrivals({ perMinute, faultRate: 0 }, random);
    const faults = sentBy(i + 1) - sentBy(i);
    if (step({ plain, tools: { replies: tools.replies + faults, faults } })) return true;
  }
  return false;
}

/** Incidents that Alertmanager opens. It closes one only if the alert is off when the group is next flushed. */
export function pages(traffic: Traffic, hours: number, random: Random, tuning?: Tuning): number {
  const step = afterHealthyHour(traffic.perMinute, random, tuning);
  let count = 0;
  let isOpen = false;
  let nextFlush: number | undefined;
  for (let i = 0; i < hours * HOUR; i++) {
    const isFiring = step(arrivals(traffic, random));
    if (isFiring) nextFlush ??= i + GROUP_WAIT_SECONDS / STEP_SECONDS;
    if (i !== nextFlush) continue;
    if (isFiring && !isOpen) count++;
    isOpen = isFiring;
    nextFlush = isFiring ? i + GROUP_INTERVAL_SECONDS / STEP_SECONDS : undefined;
  }
  return count;
}

export function quantile(values: number[], q: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(q * (values.length - 1))] ?? Number.NaN;
}
