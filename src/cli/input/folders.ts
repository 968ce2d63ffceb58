import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

/** A name with no ending, or one that logs and saved replies have; perhaps rotated, perhaps gzipped. */
const LOG_NAME = /(?:^[^.]+|\.(?:jsonl?|ndjson|har|txt|log|sse|out))(?:[.-][\d_-]+)?(?:\.gz)?$/i;

const byName = new Intl.Collator("en", { numeric: true }).compare;

export interface Listed {
  file: string;
  /** The user did not name this file, so it is no error if it holds a request and not a reply. */
  inFolder: boolean;
  isLog: boolean;
}

/** What cannot be listed is taken for a file, so that reading it names the cause. */
function entriesOf(path: string) {
  try {
    return path === "-" ? undefined : readdirSync(path, { withFileTypes: true });
  } catch {
    return undefined;
  }
}

/** The file itself, or all that lies under a folder, but for hidden files. Links to folders are not followed. */
export function* filesAt(path: string, inFolder = false): Iterable<Listed> {
  const entries = entriesOf(path);
  if (entries === undefined) return yield { file: path, inFolder, isLog: true };
  for (const entry of entries.sort((a, b) => byName(a.name, b.name))) {
    const file = join(path, entry.name);
    if (entry.name.startsWith(".")) continue;
    if (entry.isDirectory()) yield* filesAt(file, true);
    else yield { file, inFolder: true, isLog: LOG_NAME.test(entry.name) && isPlainFile(file) };
  }
}

/** Reading a pipe or a device would never end. */
function isPlainFile(file: string): boolean {
  try {
    return statSync(file).isFile();
  } catch {
    return true; // reading it will name the cause
  }
}
