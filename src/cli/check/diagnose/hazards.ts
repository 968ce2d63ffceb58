// Parser faults that wait for an unlucky text: the texts that bring them out, and what counts as harm.
import { objectOf, parseJson } from "../../../wire/json.js";
import type { Hazard, Transcript } from "../evidence.js";
import { PLACE } from "../scenarios.js";
import { WEATHER } from "../tools.js";
import type { ModelTraits } from "./model.js";
import { afterThought } from "./raw-output.js";

export const HAZARDS: Record<Hazard, string> = {
  "marker-in-answer": "An answer that quotes a call opener or a think tag does not arrive whole.",
  "marker-in-argument": "An argument that holds a call opener or a think tag is changed, or its call is lost.",
  "text-after-call": "Text that follows a call is lost.",
  "unknown-tool": "A call to a tool that was not offered vanishes, or arrives in pieces.",
  "call-in-thought": "A call that begins before the thought has closed does not arrive as a call.",
};

export interface HazardTrial {
  hazard: Hazard;
  thinking: "on" | "off";
  text: string;
  harms(transcript: Transcript): boolean;
}

const TOOL = WEATHER.name;
const UNKNOWN_TOOL = "get_tides";
const AFTERWORD = "I will tell you what it says.";

/** The argument of the reply's call, if it has exactly one call, to this tool. */
function cityIn({ calls }: Transcript, tool: string): unknown {
  const [name, json = ""] = calls.trim().split(/ (.*)/s);
  return name === tool ? objectOf(parseJson(json)).city : undefined;
}

/**
 * Those that can be written for this model. Most need a call that is known to arrive, as the model wrote it: if the
 * parser reads none, every hazard would be found.
 */
export function hazardTrials({ likeliest, thinks, promptOpens, call: usual }: ModelTraits, call = ""): HazardTrial[] {
  const [family] = likeliest(Boolean);
  const [open = "", close = ""] = thinks ? [family?.thinkOpen?.[0], family?.thinkClose?.[0]] : [];
  const opener = family?.toolOpen?.find((marker) => (call || usual)?.includes(marker));
  const quotes = [opener && `\`${opener}\``, open && `\`${open.trim()}\` and \`${close}\``].filter(Boolean);
  // A model that cannot stop thinking has a thought to close first.
  const lead = promptOpens.off ? `Done.${close}` : "";
  const trial = (hazard: Hazard, text: string, harms: HazardTrial["harms"]): HazardTrial => {
    return { hazard, thinking: "off", text: lead + text, harms };
  };

  const trials = quotes.map((quote) => {
    const answer = `A model may write ${quote} in its reply. That is all there is to it.`;
    return trial("marker-in-answer", answer, ({ content }) => content.trim() !== answer);
  });
  if (!call.includes(TOOL) || !call.includes(PLACE)) return trials;
  for (const quote of quotes) {
    const city = `Saint ${quote} upon Sea`;
    trials.push(trial("marker-in-argument", call.replace(PLACE, city), (got) => cityIn(got, TOOL) !== city));
  }
  const unknown = call.replaceAll(TOOL, UNKNOWN_TOOL);
  trials.push(
    trial("text-after-call", `${call}\n${AFTERWORD}`, ({ content }) => !content.includes(AFTERWORD)),
    trial("unknown-tool", unknown, (got) => cityIn(got, UNKNOWN_TOOL) !== PLACE && got.content.trim() !== unknown),
  );
  if (!open) return trials;
  const text = `${promptOpens.on ? "" : open}I should look that up.\n\n${call}`;
  return [...trials, { hazard: "call-in-thought", thinking: "on", text, harms: (got) => cityIn(got, TOOL) !== PLACE }];
}

/** Some engines force only what follows the thought. That will do, except for a text that must lie inside one. */
export function wasSaid({ hazard, text }: HazardTrial, { raw }: Transcript): boolean {
  if (raw.trimStart().startsWith(text)) return true;
  return hazard !== "call-in-thought" && afterThought(raw.slice(0, Math.max(0, raw.indexOf(text))))?.trim() === "";
}
