// Says what the model means to say, in the shape that an xgrammar structural tag allows.
import { example, type Schema } from "./example.js";
import {
  type CallArguments,
  type CallForm,
  dsmlParameters,
  type MeantCall,
  qwenParameters,
  spacedJson,
} from "./forms.js";

interface TagFormat {
  type?: "tag";
  begin: string;
  content: Format;
  end: string | string[];
}

interface TagList {
  tags: TagFormat[];
  at_least_one?: boolean;
  stop_after_first?: boolean;
}

type Format =
  | TagFormat
  | { type: "const_string"; value: string }
  | { type: "any_text" }
  | { type: "json_schema" | "qwen_xml_parameter"; json_schema: Schema | boolean; style?: string }
  | { type: "sequence" | "or"; elements: Format[] }
  | { type: "optional" | "star" | "plus"; content: Format }
  | ({ type: "triggered_tags"; triggers: string[] } & TagList)
  | ({ type: "tags_with_separator"; separator: string } & TagList);

export type StructuralTag =
  | { format: Format }
  | { structures: { begin: string; schema: Schema; end: string }[]; triggers: string[]; at_least_one?: boolean };

/** What the model has not said yet. Each part is taken out as it is said. */
export interface Unsaid {
  /** With its tags, as the model would write it if it were free. */
  thought: string;
  text: string;
  calls: MeantCall[];
}

const PARAMETER_STYLES: Record<string, (args: CallArguments) => string> = {
  json: spacedJson,
  qwen_xml: qwenParameters,
  deepseek_xml: dsmlParameters,
};

const closesThought = (format: Format | undefined) => JSON.stringify(format ?? "").includes("</think>");
const names = (format: Format, { name }: MeantCall) =>
  JSON.stringify(format)
    .split(/[^\w-]+/)
    .includes(name);

class Speaker {
  constructor(
    private readonly unsaid: Unsaid,
    private readonly ownForm: CallForm,
    /** The arguments that the model would give a tool that the grammar makes it call. */
    private readonly wish: CallArguments,
  ) {}

  say(format: Format): string {
    switch (format.type) {
      case "const_string":
        return format.value;
      case "any_text":
        return this.take("thought") + this.take("text");
      case "json_schema":
        return this.value(format.json_schema, format.style ?? "json");
      case "qwen_xml_parameter":
        return this.value(format.json_schema, "qwen_xml");
      case "sequence":
        return format.elements.map((part, at) => this.sayBefore(part, format.elements[at + 1])).join("");
      case "or":
        return this.say(this.choose(format.elements));
      case "optional":
      case "star":
        return this.wants(format.content) ? this.say(format.content) : "";
      case "plus":
        return this.say(format.content);
      case "triggered_tags":
        return this.triggered(format);
      case "tags_with_separator":
        return this.repeat(format, format.separator);
      case "tag":
      case undefined:
        return this.tag(format);
      default:
        throw new Error(`The scripted model cannot obey a structural tag of type ${(format as Format).type}.`);
    }
  }

  private take(part: "thought" | "text"): string {
    const text = this.unsaid[part];
    this.unsaid[part] = "";
    return text;
  }

  private wants(format: Format): boolean {
    if (this.unsaid.calls.some((call) => names(format, call))) return true;
    return this.unsaid.thought !== "" && closesThought(format);
  }

  private choose<T extends Format>(formats: T[]): T {
    const [call] = this.unsaid.calls;
    const chosen = formats.find((format) => (call ? names(format, call) : this.wants(format))) ?? formats[0];
    if (!chosen) throw new Error("The structural tag offers nothing to say.");
    return chosen;
  }

  /** Free text that the grammar follows with `</think>` is the thought, less the tags that the grammar writes. */
  private sayBefore(format: Format, next: Format | undefined): string {
    const isThought = format.type === "any_text" && next?.type === "const_string" && closesThought(next);
    return isThought ? this.take("thought").replace(/<\/think>\s*$/, "") : this.say(format);
  }

  private tag({ begin, content, end }: TagFormat): string {
    const value = [end].flat()[0] ?? "";
    const inside = this.sayBefore(content, { type: "const_string", value });
    return begin + (begin.includes("<think>") ? inside.replace("<think>", "") : inside) + value;
  }

  private value(schema: Schema | boolean, style: string): string {
    const write = PARAMETER_STYLES[style];
    if (!write) throw new Error(`The scripted model cannot write arguments in the style ${style}.`);
    const call = this.unsaid.calls.shift();
    const wish = call?.arguments ?? this.wish;
    return write((typeof schema === "boolean" ? wish : example(schema, wish)) as CallArguments);
  }

  /** One tag for each call that is left, or just one if that is all that the grammar demands or allows. */
  private repeat({ tags, at_least_one, stop_after_first }: TagList, separator: string): string {
    const said = at_least_one ? [this.tag(this.choose(tags))] : [];
    for (let left = this.unsaid.calls.length; left > 0 && !(stop_after_first && said.length > 0); left--) {
      if (tags.some((tag) => this.wants(tag))) said.push(this.tag(this.choose(tags)));
    }
    return said.join(separator);
  }

  /** The model is free until it writes a trigger. One whose own form has no trigger is never bound. */
  private triggered(format: TagList & { triggers: string[] }): string {
    if (format.at_least_one) return this.repeat(format, "\n");
    const prose = this.take("thought") + this.take("text");
    if (this.unsaid.calls.length === 0) return prose;
    const own = this.ownForm(this.unsaid.calls);
    const starts = format.triggers.map((trigger) => own.indexOf(trigger)).filter((at) => at >= 0);
    return prose + (starts.length === 0 ? own : own.slice(0, Math.min(...starts)) + this.repeat(format, "\n"));
  }
}

function formatOf(tag: StructuralTag): Format {
  if ("format" in tag) return tag.format;
  const tags = tag.structures.map(
    ({ begin, schema, end }): TagFormat => ({ begin, content: { type: "json_schema", json_schema: schema }, end }),
  );
  return { type: "triggered_tags", tags, triggers: tag.triggers, at_least_one: tag.at_least_one };
}

export const obeyTag = (tag: StructuralTag, unsaid: Unsaid, ownForm: CallForm, wish: CallArguments) =>
  new Speaker({ ...unsaid, calls: [...unsaid.calls] }, ownForm, wish).say(formatOf(tag));
