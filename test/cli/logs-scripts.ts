// What a scripted engine says while LiteLLM and Chromium write their logs, and the kinds that each reply has.
import { EOS, type Reply } from "../support/replies.js";

const THOUGHT = "Two plus two.";
const CALL = { name: "get_weather", arguments: '{"city":"Paris"}' };

export const SCRIPTS = {
  healthy: { reply: { reasoning: THOUGHT, content: "Vier, süß: 四 👍" }, kinds: [] },
  call: { reply: { reasoning: THOUGHT, calls: [CALL] }, kinds: [] },
  cut: { reply: { reasoning: THOUGHT, finish: "length" }, kinds: [] },
  "cut-call": { reply: { calls: [{ ...CALL, arguments: '{"city":' }], finish: "length" }, kinds: [] },
  json: { reply: { content: CALL.arguments }, kinds: [] },
  misroute: { reply: { reasoning: THOUGHT }, kinds: ["misroute"] },
  eos: { reply: { content: `Four.${EOS}` }, kinds: ["eos_leak"] },
  replaced: { reply: { content: "It is \ufffd\ufffd\ufffd degrees." }, kinds: ["broken_unicode"] },
  "ignored-call": { reply: { content: "Sunny." }, kinds: ["tool_choice_ignored"] },
  "hidden-call": { reply: { calls: [CALL], finish: "stop" }, kinds: ["finish_reason_mismatch"] },
  unparsed: { reply: {}, kinds: ["engine_error"] },
} satisfies Record<string, { reply: Reply; kinds: string[] }>;

export type ScriptName = keyof typeof SCRIPTS;

/** Each request's prompt is `[[SCRIPT]] MORE`, where the rest tells it from the others. */
export function promptIn(value: unknown) {
  const [prompt, script] = /\[\[([\w-]+)\]\][\w -]*/.exec(JSON.stringify(value)) ?? [];
  return { prompt, script: script as ScriptName };
}
