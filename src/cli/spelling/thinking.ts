// No one field switches thinking everywhere. llama.cpp reads only `chat_template_kwargs`, on all of its APIs; Ollama
// reads only the API's own field; hosted APIs refuse the former, and older engines some values of the latter.
import { THINKING_KEYS } from "../../apis/thinking.js";
import { type Json, objectOf } from "../../wire/json.js";
import { without } from "./spelling.js";

/** How to turn off each switch that a request may already have. */
const OFF: Json = {
  enable_thinking: false,
  think: false,
  thinking: { type: "disabled" },
  reasoning: { effort: "none" },
  reasoning_effort: "none",
};
const OFF_IN_TEMPLATE: Json = { thinking_mode: "disabled", thinking_budget: 0, reasoning: false };

const switchedOff = (fields: Json, off: Json): Json =>
  Object.fromEntries(
    Object.keys(off).flatMap((key) =>
      key in fields ? [[key, typeof fields[key] === "boolean" ? false : off[key]]] : [],
    ),
  );

/** For an API whose own switch has these settings. The ways to turn it on come best first. */
export function switching(native: { on: Json[]; off: Json }) {
  return (body: Json, on: boolean): Json[] => {
    const kwargs = objectOf(body.chat_template_kwargs);
    const bare = without(body, [...THINKING_KEYS, "chat_template_kwargs"]);
    const own = on ? {} : switchedOff(body, OFF);
    const api = on ? native.on : [native.off];
    const template = {
      chat_template_kwargs: {
        ...without(kwargs, THINKING_KEYS),
        ...(!on && switchedOff(kwargs, OFF_IN_TEMPLATE)),
        thinking: on,
        enable_thinking: on,
      },
    };
    const ways = [
      ...api.map((one) => ({ ...one, ...own, ...template })),
      template,
      ...(Object.keys(own).length > 0 ? [own] : api),
    ];
    // A model that cannot think may refuse to be told to, and is still worth checking.
    return [...ways, ...(on ? [{}] : [])].map((way) => ({ ...bare, ...way }));
  };
}
