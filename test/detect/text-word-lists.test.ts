// Each word that a rule lists, in a text where that word alone decides, beside one that is not listed.
import { expect, test } from "vitest";
import { checkSchema } from "../../src/detect/schema/index.js";
import { isQuoted } from "../../src/detect/text/quoting/before.js";
import { vocabularyWith } from "../../src/detect/text/vocabulary.js";
import { judgeWire, kindsOf } from "../support/judge.js";
import { REQUEST, type Reply, TOOLS, wireOf } from "../support/replies.js";

function isClean(reply: Reply, prompt = "Go on.") {
  const request = { ...REQUEST, tools: TOOLS, messages: [{ role: "user", content: prompt }] };
  return kindsOf(...judgeWire(wireOf("chat", reply), request)).length === 0;
}

function decides(name: string, words: string, holds: (word: string) => boolean, unlisted: string) {
  test(name, () => {
    expect(words.split("|").filter((word) => !holds(word))).toEqual([]);
    expect(holds(unlisted)).toBe(false);
  });
}

decides(
  "a noun after a marker makes it a word",
  "tag|tags|token|block|marker|delimiter|section|element|标签|这个标记|標籤|タグ|トークン|태그|토큰",
  (noun) => isClean({ content: `Good. <think> ${noun}\nMore` }),
  "hello",
);

decides(
  "a verb or conjunction after a marker that starts a sentence makes it a word",
  "is|and|or|marks|means|opens|closes|starts|begins|ends|tells|signals|denotes|indicates",
  (verb) => isClean({ content: `Good. </think> ${verb} that` }),
  "yes",
);

decides(
  "a particle after a think closer in text without spaces makes it a word",
  "，|。|、|）|と|は|を|が|で|和|或|之间|之后|之前|作为|表示|结束|开始|开头|结尾",
  (particle) => isClean({ content: `模型用</think>${particle}思考` }),
  "答案",
);

decides(
  "a Korean particle after a marker that starts a sentence makes it a word",
  "은|는|이|가|을|를|와|과",
  (particle) => isClean({ content: `Good. </think>${particle} 끝` }),
  "답",
);

decides(
  "a role after a marker is part of the word",
  "system|user|assistant",
  (role) => isClean({ content: `It ends with <|im_start|>${role} and a newline.` }),
  "hello",
);

decides(
  "an HTML element holds a mention",
  "pre|code|kbd|samp|tt|b|i|em|strong|td|th|li",
  (tag) => isClean({ content: `See<${tag}><|im_end|></${tag}> here.` }),
  "div",
);

decides(
  "an open HTML element quotes a call",
  "pre|code|samp|kbd|tt|blockquote|q|cite|del|s|textarea|xmp|listing|plaintext",
  (tag) => isQuoted(`See <${tag}> and then `, vocabularyWith()),
  "div",
);

decides(
  "an HTML element that is never closed quotes nothing",
  "br|hr|img",
  (tag) => !isQuoted(`Good.\n<${tag}> and then `, vocabularyWith()),
  "div",
);

decides(
  "a Greek letter between bars is mathematics",
  "alpha|beta|gamma|delta|epsilon|eta|theta|lambda|mu|nu|xi|rho|sigma|tau|phi|chi|psi|omega",
  (letter) => isClean({ content: `So.<|${letter}_n|>` }),
  "turn",
);

decides(
  "a prompt excuses a replacement character",
  "U+FFFD|\\ufffd|0xFFFD|a replacement character|mojibake|UnicodeDecodeError",
  (topic) => isClean({ content: "It shows \ufffd there." }, `Explain ${topic}.`),
  "fonts",
);

decides(
  "a prompt excuses a short example of pieces",
  "tokenizers|tokenising|BPE|SentencePiece",
  (topic) => isClean({ content: "HelloĠthere" }, `Explain ${topic}.`),
  "fonts",
);

decides(
  "a prompt asks for copies",
  "50 times|50 copies|50x|50×|50次|50遍|50回|50 Mal|50 fois|50 veces|500 lines|500 rows|500 exact repeats|a hundred times|a thousand times|forever|repeat the word",
  (amount) => isClean({ content: "ahoy ".repeat(200), finish: "length" }, `Ahoy: ${amount}`),
  "twice",
);

decides(
  "empty cells may repeat for long",
  "null|None|false|NaN|<td></td>",
  (cell) => isClean({ content: `${cell}, `.repeat(2500 / (cell.length + 2)), finish: "length" }),
  "ahoy",
);

decides(
  "JSON names a tool",
  "name|tool_name|tool|function|function_name|recipient_name",
  (key) => !isClean({ content: `{"${key}":"read_log","args":{}}` }),
  "title",
);

decides(
  "JSON gives a tool's arguments",
  "arguments|parameters|args|params|input",
  (key) => !isClean({ content: `{"tool":"read_log","${key}":{}}` }),
  "values",
);

decides(
  "JSON wraps a call",
  "function|function_call|tool_call|tool_calls|tool_uses",
  (key) => !isClean({ content: `{"${key}":{"tool":"read_log","args":{}}}` }),
  "example",
);

decides(
  "JSON with a further key is still a call",
  "type|id|index|tool_call_id|role|content",
  (key) => !isClean({ content: `{"${key}":"a","tool":"read_log","args":{}}` }),
  "description",
);

test.each([
  ["null|None", null],
  ["boolean|bool", true],
  ["integer|int|long", 1],
  ["number|float|double", 1.5],
  ["string|str|text|STRING", "a"],
  ["array|list|tuple", []],
  ["object|dict|map", {}],
])("a schema's type may be spelt %s", (names, value) => {
  for (const type of names.split("|")) {
    expect(checkSchema({ type }, value)).toBe("fits");
    expect(checkSchema({ type }, value === true ? "a" : true)).toBe("breaks");
  }
});

decides(
  "a numbered placeholder is a special token",
  "<unused917>|<SPECIAL_917>|<extra_id_917>|<reserved_917>|<reserved_special_token_917>|<dummy917>|<dummy_917>|<ctrl917>|[PAD917]|[UNUSED_TOKEN_917]|[control_917]",
  (token) => !isClean({ content: `Good.${token}` }),
  "<chapter917>",
);

decides(
  "the start or end of a turn or a medium is a special token",
  "start_of_audio|end_of_video|begin_of_sentence|beginning_of_utterance|begin_of_turn|start_of_text|beginning_of_image",
  (name) => !isClean({ content: `Good.<${name}>` }),
  "end_of_month",
);
