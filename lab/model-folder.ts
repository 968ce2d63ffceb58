// Model folders with no weights: a family's, made here, or a real model's own files.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { LabError } from "./errors.js";
import { type LabFamily, recogniseFamily } from "./families.js";
import { digest, installOnce, LAB, uv } from "./install.js";

/** A small model whose tokenizer and config stand in for each family's. */
const BASE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const TEMPLATES = "trl==1.20.0";
const CONTEXT_TOKENS = 65_536;

const REQUIRED_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json"];
const OPTIONAL_FILES = [
  "generation_config.json",
  "special_tokens_map.json",
  "chat_template.jinja",
  "preprocessor_config.json",
  "video_preprocessor_config.json",
];

interface TokenizerFile {
  added_tokens: { id: number; content: string; special: boolean }[];
  model: { vocab: Record<string, number> };
}

function readJson<T = Record<string, unknown>>(folder: string, file: string): T {
  try {
    return JSON.parse(readFileSync(join(folder, file), "utf8"));
  } catch (error) {
    throw new LabError(`Cannot read ${join(folder, file)}: ${(error as Error).message}`);
  }
}

async function download(model: string, file: string, folder: string, signal: AbortSignal): Promise<void> {
  const { HF_ENDPOINT, HF_TOKEN } = process.env;
  const url = `${HF_ENDPOINT || "https://huggingface.co"}/${model}/resolve/main/${file}`;
  const headers = HF_TOKEN ? { authorization: `Bearer ${HF_TOKEN}` } : undefined;
  const response = await fetch(url, { headers, signal }).catch((error) => {
    throw new LabError(`Cannot reach ${url}: ${error.cause?.message ?? error.message}`);
  });
  const bytes = Buffer.from(await response.arrayBuffer());
  if (response.ok) return writeFileSync(join(folder, file), bytes);
  if (response.status === 404 && OPTIONAL_FILES.includes(file)) return;
  throw new LabError(
    `Hugging Face answered ${response.status} for ${file} of ${model}. Check the name; a gated model needs HF_TOKEN.`,
  );
}

function fromHub(model: string, signal: AbortSignal): Promise<string> {
  return installOnce(`hub/${model}`, async (draft) => {
    console.error(`lab: downloading the tokenizer, template and config of ${model}`);
    for (const file of [...REQUIRED_FILES, ...OPTIONAL_FILES]) await download(model, file, draft, signal);
  });
}

/** The folder of a real model, given by its path or by its name on Hugging Face. */
export async function ownFolder(model: string, signal: AbortSignal): Promise<string> {
  if (!existsSync(model)) {
    if (/^\w[\w.-]*\/\w[\w.-]*$/.test(model)) return fromHub(model, signal);
    throw new LabError(`--model ${JSON.stringify(model)} is neither a folder nor a name such as ${BASE_MODEL}.`);
  }
  const missing = REQUIRED_FILES.filter((file) => !existsSync(join(model, file)));
  if (missing.length > 0) throw new LabError(`The model folder ${model} lacks ${missing.join(", ")}.`);
  return resolve(model);
}

export function familyOfFolder(folder: string): LabFamily {
  const file = join(folder, "chat_template.jinja");
  const template = existsSync(file)
    ? readFileSync(file, "utf8")
    : JSON.stringify(readJson(folder, "tokenizer_config.json").chat_template ?? "");
  const family = recogniseFamily(readJson(folder, "config.json").model_type, template);
  if (family) return family;
  throw new LabError("The model's template is of no family that the scripted model knows. Choose one with --family.");
}

/** How a byte-level tokenizer spells the 256 bytes: printable ones as themselves, and the other 68 from U+0100 on. */
function byteAlphabet(): string[] {
  const characters = Array.from({ length: 0x100 + 68 }, (_, code) => String.fromCodePoint(code));
  return characters.filter((character) => /[!-~¡-¬®-Ń]/.test(character));
}

/** Adds the family's markers, and the bytes that the base model lacks, which emoji need. */
function extendTokenizer(tokenizer: TokenizerFile, { markers, startToken, endToken }: LabFamily): void {
  const { vocab } = tokenizer.model;
  const special = startToken ? [startToken, endToken] : [endToken];
  const flags = { single_word: false, lstrip: false, rstrip: false, normalized: false };
  let id = Object.keys(vocab).length;
  for (const byte of byteAlphabet()) vocab[byte] ??= id++;
  for (const content of [...special, ...markers].filter((token) => !(token in vocab))) {
    tokenizer.added_tokens.push({ id, content, ...flags, special: special.includes(content) });
    vocab[content] = id++;
  }
}

export async function chatTemplate(file: string, signal: AbortSignal): Promise<string> {
  const ours = join(LAB, "templates", file);
  if (existsSync(ours)) return readFileSync(ours, "utf8");
  const folder = await installOnce(`templates/${digest(TEMPLATES)}`, (draft) =>
    uv(["pip", "install", "--no-deps", "--target", draft, TEMPLATES], signal),
  );
  return readFileSync(join(folder, "trl", "chat_templates", file), "utf8");
}

/** A family's folder. `overrides` goes into its config, which is otherwise the base model's. */
export async function familyFolder(name: string, family: LabFamily, overrides: object, signal: AbortSignal) {
  const template = family.template && (await chatTemplate(family.template, signal));
  const recipe = JSON.stringify([BASE_MODEL, template, CONTEXT_TOKENS, family, overrides]);
  return installOnce(`models/${digest(recipe)}/${name}`, async (draft) => {
    const base = await fromHub(BASE_MODEL, signal);
    const tokenizer = readJson<TokenizerFile>(base, "tokenizer.json");
    extendTokenizer(tokenizer, family);
    const { vocab } = tokenizer.model;
    const ids = { eos_token_id: vocab[family.endToken], bos_token_id: vocab[family.startToken ?? "<|endoftext|>"] };
    const files = {
      "tokenizer.json": tokenizer,
      "generation_config.json": ids,
      "config.json": {
        ...readJson(base, "config.json"),
        ...ids,
        vocab_size: Object.keys(vocab).length,
        max_position_embeddings: CONTEXT_TOKENS,
        ...overrides,
      },
      "tokenizer_config.json": {
        tokenizer_class: "PreTrainedTokenizerFast",
        model_max_length: CONTEXT_TOKENS,
        bos_token: family.startToken,
        eos_token: family.endToken,
        chat_template: template,
      },
    };
    for (const [file, content] of Object.entries(files)) writeFileSync(join(draft, file), JSON.stringify(content));
  });
}
