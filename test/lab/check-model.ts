// A model for llama.cpp and Ollama that answers each of `check`'s scenarios soundly.
import { FIFTY_TOOLS } from "../../src/cli/check/tools.js";
import { EOS, THOUGHT, tinyModel } from "../engine/tiny-model.js";

const saying = (...pieces: string[]) => ["<think>", ...THOUGHT, "</think>", "\n\n", ...pieces, EOS];

const calling = (name: string, args: object) =>
  saying("<tool_call>", `\n{"name": "${name}"`, ', "arguments": ', JSON.stringify(args), "}\n", "</tool_call>");

const ANSWER = saying("It", " is", " green.");
const ORDER = {
  customer: { name: "Ada", postcode: "10115" },
  items: [{ sku: "A-17", quantity: 2 }],
  discount: 0.15,
  gift: true,
  shipping: "express",
};

export const SOUND_MODEL = tinyModel(
  {
    blue: ANSWER,
    Paris: calling("get_weather", { city: "Paris" }),
    "coat?": calling("get_time", { city: "Paris" }),
    Byron: calling("create_order", ORDER),
    "greet.py": calling("create_file", { name: "hello.py", content: 'print("Hello")' }),
    Grüße: calling("save_note", { text: "鬱金香が咲いた 🌷" }),
    Hindi: saying("おはよう 🌅"),
    Lisbon: saying('{"city": "Lisboa", "population": 545000, "sights": ["Belém"]}'),
    colours: saying('{"primary": ["red"]}'),
    cloudy: ANSWER,
    cannot: ANSWER,
  },
  // These keep the prompt with 50 tools inside the context.
  [...JSON.stringify(FIFTY_TOOLS).match(/[a-z]{3,}|[^\w\s]{2,}/gi), '":', '",', '{"', " "],
);
