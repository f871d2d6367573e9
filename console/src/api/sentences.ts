/** The server's messages, as the console says them. */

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

function withControls(message: string): string {
  return message.replace(/`(\w+)`/g, (quoted, key: string) => {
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
