// A wrong option throws when the watcher is made, and names the option.

import { KINDS } from "../detect/kinds.js";
import { LIMITS } from "../detect/limits.js";
import { isObject, objectOf } from "../wire/json.js";

export type Check = (value: unknown, name: string) => void;

function refuse(name: string, expected: string): never {
  throw new TypeError(`parsewatch: option "${name}" must be ${expected}`);
}

export const must =
  (expected: string, holds: (value: unknown) => boolean): Check =>
  (value, name) => {
    if (!holds(value)) refuse(name, expected);
  };

export const oneOf = (choices: readonly unknown[]) =>
  must(`one of ${choices.join(", ")}`, (value) => choices.includes(value));

export const arrayOf =
  (item: Check): Check =>
  (value, name) => {
    if (!Array.isArray(value)) refuse(name, "an array");
    for (const [index, member] of value.entries()) item(member, `${name}[${index}]`);
  };

export const fields =
  (checks: Record<string, Check>, ...required: string[]): Check =>
  (value, name) => {
    if (!isObject(value)) refuse(name || "options", "an object");
    for (const key of new Set([...required, ...Object.keys(value)])) {
      const path = name ? `${name}.${key}` : key;
      const check = Object.hasOwn(checks, key) ? checks[key] : undefined;
      if (!check)
        throw new TypeError(`parsewatch: unknown option "${path}"; the options are ${Object.keys(checks).join(", ")}`);
      if (value[key] !== undefined || required.includes(key)) check(value[key], path);
    }
  };

const isText = (value: unknown) => typeof value === "string" && value !== "";

export const text = must("a non-empty string", isText);
export const boolean = must("true or false", (value) => typeof value === "boolean");
export const callback = must("a function", (value) => typeof value === "function");
const count = must("a positive whole number", (value) => Number.isSafeInteger(value) && (value as number) > 0);
const having = (method: string, what: string) => must(what, (value) => typeof objectOf(value)[method] === "function");
export const registry = having("getSingleMetric", "a prom-client Registry");

const kinds = arrayOf(oneOf(KINDS));
const markers = arrayOf(
  must(`a marker of 2 to ${LIMITS.marker} characters that does not start with a space`, (value) => {
    return typeof value === "string" && /^\S./s.test(value) && value.length <= LIMITS.marker;
  }),
);

export const dialect = fields(
  {
    id: text,
    thinkOpen: markers,
    thinkClose: markers,
    toolOpen: markers,
    toolOther: markers,
    eos: markers,
    control: markers,
    ambiguous: markers,
    wrappers: markers,
    startsInReasoning: boolean,
    thinkingDefault: oneOf(["on", "off", "always"]),
    thinkingSwitches: arrayOf(text),
  },
  "id",
);

export const WATCHER_OPTIONS: Record<string, Check> = {
  registry,
  tracerProvider: having("getTracer", "an OpenTelemetry TracerProvider"),
  meterProvider: having("getMeter", "an OpenTelemetry MeterProvider"),
  metrics: oneOf(["both", "prometheus", "otel"]),
  upstream: must("a non-empty string or a function", (value) => isText(value) || typeof value === "function"),
  attributes: callback,
  modelFrom: oneOf(["response", "request"]),
  health: having("observe", "the result of createHealth()"),
  match: callback,
  maxModels: count,
  dialects: arrayOf(dialect),
  ignore(value, name) {
    if (Array.isArray(value)) kinds(value, name);
    else if (!isObject(value) || value instanceof Map)
      refuse(name, "an array of kinds, or an object of such arrays by model");
    else for (const [model, list] of Object.entries(value)) kinds(list, `${name}.${model}`);
  },
  onReport: callback,
  capture: fields({ file: text, maxBytes: count, redact: callback }, "file"),
};
