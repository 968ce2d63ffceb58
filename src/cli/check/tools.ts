// The tools that the built-in scenarios offer. None is ever run.
import type { Json } from "../../wire/json.js";
import type { ToolSpec } from "../spelling/spelling.js";

const TEXT = { type: "string" };
const WHOLE_NUMBER = { type: "integer" };
const arrayOf = (items: Json) => ({ type: "array", items });

const record = (properties: Json): Json => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

const tool = (name: string, description: string, properties: Json): ToolSpec => ({
  name,
  description,
  parameters: record(properties),
});

export const WEATHER = tool("get_weather", "Get the current weather in one city.", { city: TEXT });

export const TIME = tool("get_time", "Get the current time in one city.", { city: TEXT });

export const NOTE = tool("save_note", "Save a note, exactly as given.", { text: TEXT });

/** Forms that write values bare, as XML-like ones do, leave their types to the parser. */
export const ORDER = tool("create_order", "Place an order.", {
  customer: record({ name: TEXT, postcode: TEXT }),
  items: arrayOf(record({ sku: TEXT, quantity: WHOLE_NUMBER })),
  discount: { type: "number" },
  gift: { type: "boolean" },
  shipping: { type: "string", enum: ["standard", "express"] },
});

export const CITY = record({ city: TEXT, population: WHOLE_NUMBER, sights: arrayOf(TEXT) });

const THINGS = ["file", "issue", "branch", "build", "release", "alert", "dashboard", "secret", "user", "comment"];
const ACTIONS = {
  read: { id: TEXT },
  search: { query: TEXT, limit: WHOLE_NUMBER },
  create: { name: TEXT, content: TEXT },
  tag: { id: TEXT, tags: arrayOf(TEXT) },
  archive: { id: TEXT },
};

export const FIFTY_TOOLS = THINGS.flatMap((thing) =>
  Object.entries(ACTIONS).map(([action, properties]) =>
    tool(`${action}_${thing}`, `Use this to ${action} the project's ${thing} records.`, properties),
  ),
);
