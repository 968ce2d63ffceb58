// What `check` asks. Each is sent streamed and not, with thinking on and off. No answer is right or wrong.
import type { Prompt } from "../spelling/spelling.js";
import type { CallDemand } from "./evidence.js";
import { CITY, FIFTY_TOOLS, NOTE, ORDER, TIME, WEATHER } from "./tools.js";

interface BuiltIn extends Prompt {
  name: string;
  call?: CallDemand;
}

/** Room for a short thought and its answer, and for a loop to show itself. */
export const MAX_TOKENS = 2048;

export const PLACE = "Paris";
/** Sent as an earlier turn's reasoning, to see whether it reaches the prompt. */
export const EARLIER_THOUGHT = "The code word is marmalade.";

export const PLAIN: Prompt = { user: "Why is the sky blue? Answer in one sentence." };
export const ONE_CALL: Prompt = { user: `What is the weather in ${PLACE}?`, tools: [WEATHER] };
export const AFTER_RESULT: Prompt = {
  ...ONE_CALL,
  earlier: { name: WEATHER.name, arguments: { city: PLACE }, result: '{"celsius":18,"sky":"cloudy"}' },
};

const AGENT = `You are a coding agent that works in the user's project through the tools given.
Read before you change anything, and never invent an id. Make one step at a time, and keep what you say short.
When a task needs a tool, call it; do not describe the call. When the task is done, say so in one sentence.`;

export const SCENARIOS: readonly BuiltIn[] = [
  { name: "plain-chat", ...PLAIN },
  { name: "one-call", ...ONE_CALL, call: "wanted" },
  {
    name: "parallel-calls",
    user: "Get the weather in Paris and in Tokyo, and the time in Lima, all at once.",
    tools: [WEATHER, TIME],
    call: "wanted",
  },
  {
    name: "nested-arguments",
    user: "Order 2 of A-17 and 1 of B-4 for Ada Byron, postcode 10115: a gift, by express, with a discount of 0.15.",
    tools: [ORDER],
    call: "wanted",
  },
  { name: "after-tool-result", ...AFTER_RESULT },
  {
    name: "agent-50-tools",
    system: AGENT,
    user: "Create a file named greet.py, with a Python function of a few lines that prints a greeting in double quotes.",
    tools: FIFTY_TOOLS,
    call: "wanted",
  },
  // With so little to think about, a model may answer without closing its thought (vllm#48645).
  { name: "agent-greeting", system: AGENT, user: "Hello!", tools: FIFTY_TOOLS },
  // These prompts alone do not lead to the choice, so that an engine which drops `tool_choice` shows it.
  {
    name: "tool-choice-required",
    user: "I am going out in Paris. Should I take a coat?",
    tools: [WEATHER, TIME],
    toolChoice: "required",
    call: "forced",
  },
  {
    name: "tool-choice-named",
    user: "I am going out in Paris. Should I take a coat?",
    tools: [WEATHER, TIME],
    toolChoice: { name: TIME.name },
    call: "forced",
  },
  {
    name: "tool-choice-none",
    user: "What is the weather in Paris? If you cannot look it up, say so.",
    tools: [WEATHER],
    toolChoice: "none",
  },
  { name: "json-schema", user: "Give Lisbon's name, rough population and two sights, as JSON.", json: CITY },
  { name: "json-object", user: "Give the three primary colours as a JSON object.", json: "any" },
  { name: "non-ascii-text", user: "Say good morning in Japanese, Hindi and Ukrainian, each with a fitting emoji." },
  { name: "non-ascii-call", user: "Save this note: 鬱金香が咲いた 🌷, Grüße aus Łódź", tools: [NOTE], call: "wanted" },
];
