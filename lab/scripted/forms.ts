// How each family writes a call. The lab shares no code with `src/dialects`, or a mistake there would test itself.
export type CallArguments = Record<string, unknown>;

export interface MeantCall {
  name: string;
  arguments: CallArguments;
}

export type CallForm = (calls: MeantCall[]) => string;

/** JSON as models write it: on one line, with a space after each colon and comma. */
export const spacedJson = (value: unknown) =>
  JSON.stringify(value, null, 1).replace(/,\n */g, ", ").replace(/\n */g, "");

const bare = (value: unknown) => (typeof value === "string" ? value : spacedJson(value));

export const qwenParameters = (args: CallArguments) =>
  Object.entries(args)
    .map(([key, value]) => `<parameter=${key}>\n${bare(value)}\n</parameter>`)
    .join("\n");

export const dsmlParameters = (args: CallArguments) =>
  Object.entries(args)
    .map(
      ([key, value]) =>
        `<｜DSML｜parameter name="${key}" string="${typeof value === "string"}">${bare(value)}</｜DSML｜parameter>\n`,
    )
    .join("");

export const HERMES: CallForm = (calls) =>
  calls.map((call) => `<tool_call>\n${spacedJson(call)}\n</tool_call>`).join("\n");

export const QWEN_XML: CallForm = (calls) =>
  calls
    .map((call) => `<tool_call>\n<function=${call.name}>\n${qwenParameters(call.arguments)}\n</function>\n</tool_call>`)
    .join("\n");

export const DEEPSEEK_V3: CallForm = (calls) => {
  const each = calls.map(
    (call) => `<｜tool▁call▁begin｜>${call.name}<｜tool▁sep｜>${spacedJson(call.arguments)}<｜tool▁call▁end｜>`,
  );
  return `<｜tool▁calls▁begin｜>${each.join("")}<｜tool▁calls▁end｜>`;
};

export const DSML: CallForm = (calls) => {
  const each = calls.map(
    (call) => `<｜DSML｜invoke name="${call.name}">\n${dsmlParameters(call.arguments)}</｜DSML｜invoke>\n`,
  );
  return `\n\n<｜DSML｜tool_calls>\n${each.join("")}</｜DSML｜tool_calls>`;
};
