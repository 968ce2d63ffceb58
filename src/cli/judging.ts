// Judges the replies that the command line reads itself, and quotes what it finds.
import type { Api } from "../apis/index.js";
import type { ReplyReader } from "../apis/reply.js";
import { RequestFacts } from "../apis/request.js";
import { ReplyJudge } from "../detect/judge.js";
import type { Anomaly, Report } from "../detect/report.js";
import { vocabularyWith } from "../detect/text/vocabulary.js";
import { asSeenBy, ignorerOf } from "../watch/models.js";
import { Reading } from "../watch/reading.js";
import type { InputEnd, TextField } from "../wire/events.js";
import { Unreadable } from "../wire/limits.js";
import type { DetectionOptions } from "./detection.js";

type Field = NonNullable<Anomaly["field"]>;

export interface Judgement {
  reports: Report[];
  /** Why the reply is unreadable, if it is. */
  problem: string | undefined;
  /** The error that the reply carried, in the engine's words. */
  failure: string | undefined;
  /** For `tool_call`, the calls' names and arguments in a row. */
  textOf(choice: number, field: Field): string;
}

export interface OpenReply {
  /** Runs one step of the reading, unless an earlier one found the reply unreadable. */
  feed(step: (reader: ReplyReader) => void): void;
  /** The reply has reached its end mark or a finish reason. */
  readonly finished: boolean;
  end(how: InputEnd): Judgement;
  /** Instead of `feed` and `end`, for an error response that blames the engine's parser. */
  fail(message: string): Judgement;
}

export interface Context {
  request?: unknown;
  url?: string;
  contentType?: string;
  upstream?: string;
}

export type StartReading = (api: Api, context: Context) => OpenReply;

const MAX_KEPT_TEXT = 4 * 2 ** 20;

/** Unlike the watcher, this keeps the text, so that a finding can be shown in place. */
class QuotingJudge extends ReplyJudge {
  readonly texts = new Map<string, string>();
  finished = false;
  private kept = 0;

  override text(choice: number, field: TextField, text: string): void {
    super.text(choice, field, text);
    this.keep(choice, field, text);
  }

  override callName(...args: Parameters<ReplyJudge["callName"]>): void {
    super.callName(...args);
    const [choice, , name] = args;
    if (name) this.keep(choice, "tool_call", ` ${name} `);
  }

  override callArguments(...args: Parameters<ReplyJudge["callArguments"]>): void {
    super.callArguments(...args);
    this.keep(args[0], "tool_call", args[2]);
  }

  override finish(...args: Parameters<ReplyJudge["finish"]>): void {
    super.finish(...args);
    this.finished = true;
  }

  override close(): void {
    super.close();
    this.finished = true;
  }

  private keep(choice: number, field: Field, text: string): void {
    const key = `${choice} ${field}`;
    if (this.kept < MAX_KEPT_TEXT) this.texts.set(key, (this.texts.get(key) ?? "") + text);
    this.kept += text.length;
  }
}

export function readerOf({ dialects, ignore }: DetectionOptions): StartReading {
  const vocabulary = vocabularyWith(dialects);
  const ignores = ignorerOf(ignore);
  return (api, { request, url, contentType = "", upstream }) => {
    const judge = new QuotingJudge(vocabulary, () => 0);
    const reading = new Reading(api, judge, contentType);

    function judgement(): Judgement {
      const { problem } = reading;
      if (problem !== undefined && !(problem instanceof Unreadable)) throw problem;
      const verdicts = reading.verdicts(new RequestFacts(api, request, url));
      return {
        reports: verdicts.map((verdict) => asSeenBy(verdict, upstream || "default", ignores).report),
        problem: problem?.message,
        failure: judge.failure,
        textOf: (choice, field) => judge.texts.get(`${choice} ${field}`) ?? "",
      };
    }

    return {
      feed: (step) => reading.feed(step),
      get finished() {
        return judge.finished;
      },
      end(how) {
        reading.end(how);
        return judgement();
      },
      fail(message) {
        judge.fail(message);
        return judgement();
      },
    };
  };
}

const CONTEXT = 40;
const CALL_CONTEXT = 160;

/** The text around a finding, or the start of the field if it has no one place. */
export function excerptOf({ textOf, failure }: Judgement, choice: number, anomaly: Anomaly): string {
  const { kind, field, offset, marker = "" } = anomaly;
  if (kind === "engine_error") return failure ?? "";
  if (field === undefined) return "";
  const isCall = field === "tool_call";
  const text = isCall ? textOf(choice, field).trim() : textOf(choice, field);
  const from = isCall ? 0 : Math.max(0, (offset ?? 0) - CONTEXT);
  const to = isCall ? CALL_CONTEXT : (offset ?? CONTEXT) + marker.length + CONTEXT;
  const shown = text.slice(from, to);
  return shown && `${from > 0 ? "…" : ""}${shown}${to < text.length ? "…" : ""}`;
}
