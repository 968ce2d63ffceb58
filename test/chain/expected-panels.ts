// What every query of the dashboard should return, worked out from the replies that were sent.
import { expect } from "vitest";
import type { ScriptName } from "./replies.js";

/** For each of a panel's queries, its series: label values, joined by spaces, to the value. */
export type PanelValues = Record<string, unknown>[];

/** Prometheus extrapolates a little at each end of a series, and rounds a table's counts. */
const near = (value: number) => ({
  asymmetricMatch: (actual: number) => Math.abs(actual - value) <= 0.15 * value,
  toAsymmetricMatcher: () => `about ${value}`,
  $$typeof: Symbol.for("jest.asymmetricMatcher"),
});

/**
 * `first` are the replies that created the series, which a rate cannot see; `later` are all the rest.
 * Both of the dashboard's variable windows are taken to be `seconds` long.
 */
export function expectedPanels(first: ScriptName[], later: ScriptName[], seconds: number): Record<string, PanelValues> {
  const among = (sent: ScriptName[], names: ScriptName[]) => sent.filter((name) => names.includes(name)).length;
  const count = (...names: ScriptName[]) => among(later, names);
  const ever = (...names: ScriptName[]) => among([...first, ...later], names);
  const agent = count("agent", "misrouted", "markup");
  const chat = count("chat", "unreasoned", "thinkLeak");
  const [misrouted, markup, unreadable] = [count("misrouted"), count("markup"), count("unreadable")];
  const readable = agent + chat;

  const byModel = (ofAgent: number, ofChat: number) => ({
    "deepseek-v4 engine": near(ofAgent),
    "qwen3 engine": near(ofChat),
  });
  const history = (faults: number) => [byModel(faults / agent, 0), { "": 0.02 }];
  const byKind = (faults: Record<string, number>, threshold = 0.02) => [
    Object.fromEntries(Object.entries(faults).map(([kind, number]) => [kind, near(number / readable)])),
    { "": threshold },
  ];

  // The tables count a series' first step too.
  const [allAgent, allChat] = [ever("agent", "misrouted", "markup"), ever("chat", "unreasoned", "thinkLeak")];
  const [allMisrouted, allMarkup, allLeaks] = [ever("misrouted"), ever("markup"), ever("thinkLeak")];
  const apart = (agentRow: string, chatRow: string) =>
    [
      [allAgent, allChat + ever("unreadable")],
      [allMisrouted / allAgent, 0],
      [allMarkup / allAgent, 0],
      [allMisrouted / allAgent, allLeaks / allChat],
      [0, 0],
      [0, 0],
    ].map(([ofAgent, ofChat]) => ({ [agentRow]: near(ofAgent), [chatRow]: near(ofChat) }));
  const together = (row: string) => [
    { [row]: first.length + later.length },
    ...[allMisrouted, allMarkup, allMisrouted, 0, 0].map((faults) => ({ [row]: near(faults / (allAgent + allChat)) })),
  ];
  const kindRows = (perAgent: number, perChat: number) => ({
    "gateway misroute deepseek-v4 engine": near(allMisrouted / perAgent),
    "gateway eos_leak deepseek-v4 engine": near(allMisrouted / perAgent),
    "gateway tool_markup_in_reasoning deepseek-v4 engine": near(allMarkup / perAgent),
    "gateway think_marker_leak qwen3 engine": near(allLeaks / perChat),
  });
  const reasonedAnswers = ever("agent", "markup", "chat", "thinkLeak");
  const isDuration = expect.toSatisfy((value: number) => value > 0 && Number.isFinite(value));
  const durations = [{ start: isDuration, reasoning: isDuration, content: isDuration }];

  return {
    "Requests harmed": [{ "": near((misrouted + markup) / later.length) }],
    "Requests saved": [{ "": near(count("thinkLeak") / later.length) }],
    "Upstreams out": [{ "": 0 }],
    "What users got: harmed requests": [{ "deepseek-v4": near((misrouted + markup) / agent), qwen3: 0 }],
    "What engines sent: faulty replies": [byModel(misrouted / agent, count("thinkLeak") / chat)],
    "By build": [
      { "v1 deepseek-v4 engine": allAgent, "v1 qwen3 engine": allChat },
      {
        "v1 deepseek-v4 engine": near((allMisrouted + allMarkup) / allAgent),
        "v1 qwen3 engine": near(allLeaks / allChat),
      },
    ],
    "Who is out": [{}],
    "Lost answer": [{ "": near(misrouted / readable) }],
    "Lost call": [{ "": near(markup / readable) }],
    "Garbled text": [{ "": near(misrouted / readable) }],
    "Unusable output": [{ "": 0 }],
    "Alerts firing": [{ "": 2 }],
    Replies: [{ "": near(later.length / 5) }],
    "Alert rules": [{ "": 1 }],
    "Lost answer, by kind": byKind({ misroute: misrouted }),
    "Lost call, by kind": byKind({ tool_markup_in_reasoning: markup }),
    "Garbled text, by kind": byKind({ eos_leak: misrouted, think_marker_leak: count("thinkLeak") }),
    "Unusable output, by kind": byKind({ none: 0 }, 0.08),
    "Misroute rate": history(misrouted),
    "EOS leak rate": history(misrouted),
    "Tool markup in reasoning rate": history(markup),
    "Dropped output rate": history(0),
    "Stream cut rate": history(0),
    "Engine error rate": history(0),
    "Firing alerts": [{ "ParsewatchEosLeakRateHigh deepseek-v4": 1, "ParsewatchMisrouteRateHigh deepseek-v4": 1 }],
    "Replies by outcome": [{ completed: near(readable / seconds), unreadable: near(unreadable / seconds) }],
    "By model and upstream": apart("gateway deepseek-v4 engine", "gateway qwen3 engine"),
    "By kind": [kindRows(1, 1), kindRows(allAgent, allChat)],
    "Tool requests that end in a call": [{ "deepseek-v4 engine": 0 }],
    "By tools": apart("true", "false"),
    "By streaming": apart("true", "false"),
    "By thinking": together("on"),
    "By API": together("chat"),
    "Harmless kinds": [{ none: 0 }],
    "No reasoning though thinking is on": [byModel(0, count("unreasoned") / chat)],
    Repairs: [{ think_marker_leak: near(count("thinkLeak") / seconds) }],
    Refusals: [{ none: 0 }],
    Retries: [{ none: 0 }],
    "Faults mended": [{ "": allLeaks }],
    "Faults left unmended": [{ "": 0 }],
    "Retries that recovered": [{ "": 0 }],
    "Retries that failed or were skipped": [{ "": 0 }],
    Transitions: [
      { start: reasonedAnswers + ever("misrouted") },
      { start: ever("unreasoned"), reasoning: reasonedAnswers },
      {},
      { reasoning: ever("misrouted"), content: reasonedAnswers + ever("unreasoned") },
    ],
    "Phase duration, median": durations,
    "Phase duration, 95th percentile": durations,
    "Unreadable replies": [byModel(0, unreadable / (chat + unreadable))],
    "Internal errors": [{ none: 0 }],
    "Processes reporting": [{ gateway: 2 }],
  };
}
