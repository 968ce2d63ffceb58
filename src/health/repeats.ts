// One client may send a bad prompt again and again, and a sticky balancer gives it to one replica. That is no fault of
// the replica's, so a prompt's failures count once, until another upstream shows that it can be answered.

const MAX_PROMPTS = 256;
/** A clean reply's long texts are never parsed whole, but this many characters at each end are. */
const EDGE = 24;
const LAST_TEXTS = 4;

/** An FNV-1a hash of the ends of a prompt's last texts, so that no text is kept. Undefined if it has none. */
export function promptKeyOf(texts: readonly string[]): number | undefined {
  if (texts.length === 0) return undefined;
  let hash = 0x811c9dc5 ^ texts.length;
  for (const text of texts.slice(-LAST_TEXTS)) {
    const ends = text.slice(0, EDGE) + text.slice(-EDGE);
    for (let at = 0; at < ends.length; at++) hash = Math.imul(hash ^ ends.charCodeAt(at), 0x01000193);
  }
  return hash;
}

export class FailedPrompts {
  /** For each prompt that has failed, the upstreams that have answered it since. Two are enough to know. */
  private readonly answeredBy = new Map<number, string[]>();

  /** Takes note of a reply, and says whether it only repeats a failure that is already counted. */
  isRepeat(key: number, upstream: string, isHarmed: boolean): boolean {
    const answerers = this.answeredBy.get(key);
    if (answerers) {
      if (!isHarmed && answerers.length < 2 && !answerers.includes(upstream)) answerers.push(upstream);
      return isHarmed && answerers.every((answerer) => answerer === upstream);
    }
    if (isHarmed) this.answeredBy.set(key, []);
    if (this.answeredBy.size > MAX_PROMPTS) this.answeredBy.delete(this.answeredBy.keys().next().value as number);
    return false;
  }
}
