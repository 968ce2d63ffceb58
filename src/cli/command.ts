// Builds a command from a table of its flags: it parses them, prints the help and refuses bad usage.
import { parseArgs } from "node:util";
import { UsageError } from "./errors.js";

/** Resolves with the exit code. */
export type Command = (args: string[]) => Promise<number>;

interface Flag {
  /** The value's name in the help. A flag with none is a switch. */
  value?: string;
  help: string;
  short?: string;
  multiple?: true;
  /** A second one is refused. Without this, the last one wins. */
  once?: true;
}

export type Values<Flags> = {
  [Name in keyof Flags]?: Flags[Name] extends { multiple: true }
    ? string[]
    : Flags[Name] extends { value: string }
      ? string
      : boolean;
};

interface Spec<Flags> {
  name: string;
  usage: string;
  about: string;
  flags: Flags;
  example: string;
  takesArguments?: true;
}

function helpOf({ name, usage, about, flags, example }: Spec<Record<string, Flag>>): string {
  const rows = Object.entries(flags).map(([flag, { value, short, help }]) => ({
    left: `${short ? `-${short}, ` : ""}--${flag}${value ? ` ${value}` : ""}`,
    help,
  }));
  const width = Math.max(...rows.map(({ left }) => left.length));
  const options = rows.map(({ left, help }) => `  ${left.padEnd(width)}  ${help}`).join("\n");
  return `Usage: parsewatch ${name} ${usage}\n\n${about}\n\nOptions:\n${options}\n\nExample:\n  ${example}\n`;
}

export function command<const Flags extends Record<string, Flag>>(
  spec: Spec<Flags>,
  run: (values: Values<Flags>, files: string[]) => Promise<number>,
): Command {
  const flags: Record<string, Flag> = { ...spec.flags, help: { short: "h", help: "Show this help" } };
  const options = Object.fromEntries(
    Object.entries(flags).map(([name, { value, short, multiple = false }]) => {
      return [name, { type: value ? "string" : "boolean", multiple, ...(short && { short }) } as const];
    }),
  );
  return async (args) => {
    let parsed: ReturnType<typeof parseArgs>;
    try {
      parsed = parseArgs({ args, options, allowPositionals: spec.takesArguments === true, tokens: true });
    } catch (error) {
      const [problem] = (error as Error).message.split(/\.\s/);
      throw new UsageError(`${problem}; see parsewatch ${spec.name} --help`);
    }
    const given = (parsed.tokens ?? []).flatMap((token) => (token.kind === "option" ? token.name : []));
    const repeated = given.find((name, at) => flags[name]?.once && given.indexOf(name) < at);
    if (repeated) throw new UsageError(`--${repeated} can be given only once`);
    if (!parsed.values.help) return run(parsed.values as Values<Flags>, parsed.positionals);
    process.stdout.write(helpOf({ ...spec, flags }));
    return 0;
  };
}
