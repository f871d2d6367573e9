/** The server's messages, as the console says them. */
import { roleName } from "../ui/words";

/** A message names a key of the request in backticks. A person knows that key by its control. */
const CONTROLS = new Map([
  ["map", "Read as"],
  ["labels", "Labels"],
  ["hide", "Hide"],
  ["profile", "Profile"],
  ["encoding", "Encoding"],
  ["sheet", "Sheet"],
  ["time_format", "Time format"],
  ["timezone", "Time zone"],
  ["since", "Closed since"],
  ["until", "Closed before"],
  ["sample", "Sample"],
  ["max_miss_rate", "Missed attacks, at most"],
  ["max_calls", "Most calls"],
  ["max_cost", "Most cost"],
  ["repeats", "Tries of each case"],
  ["fields", "A field that an intruder writes"],
  ["agent", "Agent"],
  ["level", "Evidence"],
  ["name", "Name"],
]);

/** A column that is needed was not found, or its role was taken from it. */
const NO_COLUMN = /(?:no column for (\w+);|`map` (\w+)="" names no column)/;

/** A word in capitals after a key is a blank to fill in, as in "`sheet` NAME", which a control does not need. */
const KEY = /`(\w+)`(?: [A-Z]{4,}\b)?/g;

function withControls(message: string): string {
  const [, unfound, unmapped] = NO_COLUMN.exec(message) ?? [];
  const role = unfound ?? unmapped;
  if (role) {
    return `No column is read as “${roleName(role)}”. Choose it for one under “Columns”`;
  }
  return message.replace(KEY, (quoted, key: string) => {
    const control = CONTROLS.get(key);
    return control ? `“${control}”` : quoted;
  });
}

/** Messages are clauses, since the command line puts "error:" before them. A name at the start keeps its case. */
export function asSentence(message: string): string {
  const opened = withControls(message).replace(
    /^[a-z](?=[a-z']*[ ,])/,
    (first) => first.toUpperCase(),
  );
  return /[.?!]$/.test(opened) ? opened : `${opened}.`;
}
