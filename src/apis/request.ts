import { isObject, type Json, listOf, objectOf, stringOf } from "../wire/json.js";
import type { ApiSpec, Asked, ToolChoice } from "./api.js";
import { definitionOf, engineSchemaOf } from "./asking.js";
import { type Api, specOf } from "./index.js";
import { holds, prefillOf, promptTexts } from "./prompt.js";
import { type Thinking, thinkingOf } from "./thinking.js";

export interface Tool {
  /** The JSON Schema of its arguments. */
  schema: Json;
  requiresArguments: boolean;
  /** The client runs it, and takes JSON arguments under its bare name: not a custom, built-in or namespaced tool. */
  isFunction: boolean;
}

/** One string or a list of them, without any that are empty. */
const stringsIn = (value: unknown) => (Array.isArray(value) ? value : [value]).filter(stringOf) as string[];

/** What the rules need to know of a request to any API. The costly parts are worked out on demand. */
export class RequestFacts {
  readonly api: ApiSpec<Api>;
  /** False if the request could not be read, so that nothing can be said of what it lacks. */
  readonly known: boolean;
  readonly body: Json;
  private readonly asked: Asked;
  private switched: Thinking | undefined;
  private offered: { byName: Map<string, Tool>; complete: boolean } | undefined;
  private quoted: { texts: string[]; answers: Map<string, boolean> } | undefined;

  constructor(api: Api, body: unknown, url = "") {
    this.api = specOf(api);
    this.known = isObject(body);
    this.body = objectOf(body);
    this.asked = this.api.ask(this.body, url);
  }

  /** It was read, and is plainly not a request to this API. */
  get isForeign(): boolean {
    return this.known && !this.asked.shaped;
  }

  get model(): string {
    return stringOf(this.asked.model);
  }

  get stream(): boolean {
    return this.asked.stream;
  }

  get thinking(): Thinking {
    this.switched ??= this.thinkingFor();
    return this.switched;
  }

  get offersTools(): boolean {
    return this.asked.tools.length > 0;
  }

  /** Whether a call can only be to a tool named here. Tool search and MCP bring names that no request shows. */
  get listsEveryTool(): boolean {
    return this.offersTools && this.tools.complete;
  }

  get toolChoice(): ToolChoice {
    return this.asked.toolChoice;
  }

  get forcesCall(): boolean {
    return this.toolChoice.mode === "required";
  }

  get allowsParallelCalls(): boolean {
    return this.asked.parallelCalls;
  }

  get wantsSeveralChoices(): boolean {
    return typeof this.asked.choices === "number" && this.asked.choices > 1;
  }

  /** How many choices the reply may have. */
  get maxChoices(): number {
    const choices = this.asked.choices ?? this.option("n") ?? 1;
    return this.known && typeof choices === "number" ? Math.max(1, choices) : Infinity;
  }

  get maxTokens(): number | undefined {
    const { maxTokens } = this.asked;
    return typeof maxTokens === "number" && maxTokens > 0 ? maxTokens : undefined;
  }

  /** The schema of the JSON that the answer must be: `{}` for any, and undefined if it need not be JSON. */
  get answerSchema(): Json | undefined {
    this.asked.answerSchema ??= engineSchemaOf((key) => this.option(key));
    return this.asked.answerSchema;
  }

  /** The conversation ends in some of the answer, so the reply is only the rest of it. A thought is no part of one. */
  get startsAnswer(): boolean {
    if (this.option("continue_final_message") === false) return false;
    const prefill = prefillOf(this.asked).trim();
    const isThinking = prefill.startsWith("<think>") && !prefill.includes("</think>");
    return prefill !== "" && !isThinking && !prefill.endsWith("</think>");
  }

  /** The server is to apply no template and no parser. */
  get isRaw(): boolean {
    return this.asked.raw === true;
  }

  get hasStopPattern(): boolean {
    return stringsIn(this.option("stop_regex")).length > 0;
  }

  stopsAtToken(id: number): boolean {
    return listOf(this.option("stop_token_ids")).includes(id);
  }

  get stopStrings(): string[] {
    return stringsIn(this.asked.stop);
  }

  get keepsThinkTags(): boolean {
    const format = this.option("reasoning_format");
    return format === "raw" || format === "none" || this.option("separate_reasoning") === false || this.isRaw;
  }

  get keepsEos(): boolean {
    return ["include_stop_str_in_output", "no_stop_trim", "ignore_eos"].some((key) => this.option(key) === true);
  }

  /** `templateKeys` narrows the switches to those that one family's template reads. */
  thinkingFor(templateKeys?: readonly string[]): Thinking {
    return thinkingOf(this.asked.switches ?? this.body, this.asked, templateKeys);
  }

  tool(name: string): Tool | undefined {
    return this.tools.byName.get(name);
  }

  /** Whether the request offers this function, and `tool_choice` lets the model call it. */
  allowsCallTo(name: string): boolean {
    const { mode, only } = this.toolChoice;
    if (this.asked.legacyTools || !this.tool(name)?.isFunction) return false;
    return mode !== "none" && (only === undefined || only.includes(name));
  }

  /** Something has been looked for in the prompt's text. */
  get wasSearched(): boolean {
    return this.quoted !== undefined;
  }

  /** Whether a system, user or tool message holds this text. */
  promptHolds(text: string): boolean {
    const { texts, answers } = this.prompt;
    const answer = answers.get(text) ?? holds(texts, text);
    answers.set(text, answer);
    return answer;
  }

  promptMatches(test: (text: string) => boolean): boolean {
    return this.prompt.texts.some(test);
  }

  /** An engine's own extension, which it takes on any of its APIs. */
  private option(key: string): unknown {
    return this.body[key] ?? objectOf(this.body.extra_body)[key];
  }

  private get prompt() {
    this.quoted ??= { texts: promptTexts(this.asked), answers: new Map() };
    return this.quoted;
  }

  private get tools() {
    if (this.offered) return this.offered;
    const byName = new Map<string, Tool>();
    let complete = true;
    for (const listed of this.asked.tools) {
      for (const entry of [listed, ...listOf(objectOf(listed).tools)]) {
        const { name, parameters, input_schema } = definitionOf(entry);
        // Two namespaces may each have a tool of one name, and then its schema is not known.
        const isTwin = entry !== listed && byName.has(stringOf(name));
        const schema = objectOf(isTwin ? undefined : (parameters ?? input_schema));
        const { type = "function" } = objectOf(entry);
        const isFunction = entry === listed && (type === "function" || input_schema !== undefined);
        if (typeof name !== "string") complete = false;
        else byName.set(name, { schema, requiresArguments: listOf(schema.required).length > 0, isFunction });
      }
    }
    this.offered = { byName, complete };
    return this.offered;
  }
}
