// The last checks on markup that ends a reply. All of its calls are made, or none: they may be meant to run together.
import { randomInt } from "node:crypto";
import type { MadeCall } from "../../apis/writing.js";
import type { Refusal } from "../../detect/report.js";
import type { Json } from "../../wire/json.js";
import type { Markup } from "../forms/markup.js";
import { declares, fitted } from "./arguments.js";
import { isEchoed } from "./echo.js";
import { mayCall, type Policy } from "./policy.js";

/** Each is checked against its schema with an allowance of its own. */
const MAX_CALLS = 128;
const ID_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

/** Mistral's templates take only nine letters or digits, and markup does not always show which family wrote it. */
const newCallId = () => Array.from({ length: 9 }, () => ID_CHARACTERS[randomInt(ID_CHARACTERS.length)]).join("");

export function toolCallsIn({ calls, isBare }: Markup, policy: Policy): MadeCall[] | Refusal {
  const { request } = policy;
  if (calls.length > (request.allowsParallelCalls ? MAX_CALLS : 1)) return "not_allowed";
  const made: (MadeCall & { value: Json })[] = [];
  for (const call of calls) {
    const { name, id } = call;
    const schema = request.tool(name)?.schema;
    if (!schema || !mayCall(name, policy)) return "not_allowed";
    const { value, text } = fitted(call, schema) ?? {};
    if (value === undefined || text === undefined) return "schema";
    // A tool's own definition has `name` and `parameters` too.
    if (isBare && value.type === "object" && !declares(schema, "type")) return "schema";
    if (Object.values(value).some((one) => one === "..." || one === "…")) return "quoted";
    const isOwnId = id !== undefined && made.every((other) => other.id !== id);
    made.push({ id: isOwnId ? id : newCallId(), name, arguments: text, value });
  }
  return isEchoed(made, request.body) ? "echoed" : made.map(({ value, ...call }) => call);
}
