// An agent's two turns, with the official clients: the mended reply goes back to the engine as history.
import { ask, NOWHERE } from "./clients.js";
import { type Form, requestOf } from "./engine.js";

const RESULT = "Sunny.";
const THANKS = { role: "user", content: "Thanks." };

const FOLLOW_UPS = {
  chat({ choices: [{ message }] }) {
    const { parsed, refusal, ...said } = message;
    const results = (said.tool_calls ?? []).map(({ id }) => ({ role: "tool", tool_call_id: id, content: RESULT }));
    return [said, ...(results.length > 0 ? results : [THANKS])];
  },
  messages({ content }) {
    const calls = content.filter(({ type }) => type === "tool_use");
    const results = calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: RESULT }));
    return [{ role: "assistant", content }, results.length > 0 ? { role: "user", content: results } : THANKS];
  },
  responses({ output }) {
    const calls = output.filter(({ type }) => type === "function_call");
    const results = calls.map(({ call_id }) => ({ type: "function_call_output", call_id, output: RESULT }));
    // The client's stream helper adds these two.
    const items = JSON.parse(
      JSON.stringify(output, (key, value) => (/^parsed(?:_arguments)?$/.test(key) ? undefined : value)),
    );
    return [...items, ...(results.length > 0 ? results : [THANKS])];
  },
};

export const WEATHER_TOOL = {
  type: "function",
  function: {
    name: "get_weather",
    parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
  },
};

/** The first reply. Its `next` asks the engine itself for the turn after it, and rejects if that is refused. */
export async function firstTurn(form: Form, fetch, { url = NOWHERE, model, prompt, more = {} }) {
  const key = form.api === "responses" ? "input" : "messages";
  const history = [{ role: "user", content: prompt }];
  const request = { ...requestOf(form, [WEATHER_TOOL]), model, [key]: history };
  if (form.api === "messages") request.max_tokens = 500;
  const received = await ask(form, fetch, { ...request, ...more }, url);
  const next = (edit = (items) => items) => {
    const items = edit(FOLLOW_UPS[form.api](received.reply));
    const whole = { ...form, stream: false };
    return ask(whole, globalThis.fetch, { ...request, stream: false, [key]: [...history, ...items] }, url);
  };
  return { ...received, next };
}
