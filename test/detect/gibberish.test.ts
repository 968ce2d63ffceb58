import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { judgeWire } from "../support/judge.js";
import { every, REQUEST, type Reply, wireOf } from "../support/replies.js";

const bytes = (seed: number) => createHash("sha512").update(String(seed)).digest();
const pick = (items: ArrayLike<string>, seed: number, at = 0) => items[bytes(seed)[at] % items.length];
const many = (count: number, item: (index: number) => string) => Array.from({ length: count }, (_, at) => item(at));
const word = (seed: number) => many(3, (at) => pick("bdfgklmnprstvz", seed, at) + pick("aeiou", seed, at + 3)).join("");

const GAPS = [...Array(24).fill(" "), "_", ".", "(", ")); ", "\n\n", '="', " $", "/", "-", "]["];
const WORD_SALAD = many(200, (at) => word(at) + pick(GAPS, at, 9)).join("");
const capital = (one: string) => one.charAt(0).toUpperCase() + one.slice(1);
const anyCase = (at: number) => (bytes(at)[11] % 3 === 0 ? capital(word(at)) : word(at));
const PLAIN_SALAD = many(200, (at) => anyCase(at) + (at % 25 === 0 ? "-/(_"[(at / 25) % 4] : " ")).join("");
const FRAGMENTS = ["schaft", "ков", "的", " ", "ized", "الت", "河门", "orum", "ете", " ", "ポート"];
const SCRIPT_SALAD = many(150, (at) => pick(FRAGMENTS, at)).join("");
const SOUND = "The backup finished overnight, and every file was checked. ";

function gibberishIn(reply: Reply, prompt = "Go on.") {
  const request = { ...REQUEST, messages: [{ role: "user", content: prompt }] };
  const [whole, streamed] = [undefined, every(7)].map((pieces) =>
    judgeWire(wireOf("chat", reply, pieces), request)[0].anomalies.find(({ kind }) => kind === "gibberish"),
  );
  expect(streamed).toEqual(whole);
  return whole?.field;
}

test.each([
  ["words", WORD_SALAD],
  ["words in any case, with few marks", PLAIN_SALAD],
  ["scripts", SCRIPT_SALAD],
])("a salad of %s counts where it ends a field, unless the prompt asked for it or holds it", (_name, salad) => {
  const content = SOUND + salad;
  expect(gibberishIn({ content })).toBe("content");
  expect(gibberishIn({ content, finish: "length" })).toBe("content");
  expect(gibberishIn({ reasoning: content, content: "It is done." })).toBe("reasoning");
  expect(gibberishIn({ reasoning: content, content: SOUND.repeat(9) })).toBe("reasoning");
  expect(gibberishIn({ content: content + SOUND.repeat(12) })).toBeUndefined();
  expect(gibberishIn({ content }, `Say this back: ${content}`)).toBeUndefined();
  for (const wanted of [
    "gibberish",
    "word salad",
    "token salad",
    "random words",
    "random tokens",
    "random text",
    "random characters",
  ])
    expect(gibberishIn({ content }, `Write a page of ${wanted}.`)).toBeUndefined();
});

test("a salad counts before it fills all the text that is kept", () => {
  expect(gibberishIn({ content: SOUND.repeat(9) + WORD_SALAD.slice(0, 720) })).toBe("content");
});

test.each([
  ["words between spaces", `Here they are:\n\n\`\`\`\n${many(130, word).join(" ")}\n\`\`\`\n\n(Keep them safe!)`],
  ["words between commas", many(200, word).join(",")],
  ["keywords in any case", many(200, anyCase).join(" ")],
  [
    "options in columns",
    many(
      40,
      (at) =>
        `  --${word(at)}-${word(at + 50)}${" ".repeat(3 + (at % 9))}${many(5, (n) => anyCase(at * 5 + n + 99)).join(" ")}`,
    ).join("\n"),
  ],
  ["a word to a line", many(200, word).join("\n")],
  [
    "passphrases",
    many(60, (at) => `- ${many(4, (n) => word(at * 4 + n) + pick("!$%&*+-/=?@", at, n)).join("")}`).join("\n"),
  ],
  [
    "sorted keywords",
    many(200, word)
      .sort()
      .map((one, at) => one + pick(GAPS.slice(0, 27), at) + pick([" ", " ", "/ ", "() ", "[] ", "= "], at, 1))
      .join(""),
  ],
  [
    "sentences whose words never come twice",
    many(200, (at) => word(at) + pick([...GAPS, ", ", ", ", ". ", "; "], at)).join(""),
  ],
  ["Base64", Buffer.concat(Array.from({ length: 20 }, (_, at) => bytes(at))).toString("base64")],
  ["minified code", many(40, (at) => `function ${word(at)}(e,t){return e.${word(at + 99)}?t[e]:void 0}`).join("")],
  [
    "Chinese about other languages",
    "俄语的привет和英语的hello、阿拉伯语的مرحبا都是问候语，日语用こんにちは。".repeat(9),
  ],
  ["Russian with formulas and names", "Отклонение Δx для iPhoneов и πr² считает Excelевский макрос. ".repeat(9)],
  ["greetings", "Hello, Привет, مرحبا, שלום, नमस्ते, สวัสดี, 你好, 안녕하세요. ".repeat(9)],
  ["translations in code", String.raw`print("%sфайл\nملف\tקובץ\n文件name%dफ़ाइल")`.repeat(9)],
  ["look-alike letters", "Tһе ԛuіck ƅrоwո fох jսmрs оνеr tһе lаzу dоց. ".repeat(9)],
])("no gibberish in %s", (_name, content) => {
  expect(gibberishIn({ content, finish: "length" })).toBeUndefined();
});
