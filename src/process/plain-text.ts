// Turns terminal output into plain lines.

// Node's stripVTControlCharacters takes quadratic time on some output. Each scan here stops at the next escape.
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the job
const SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_^X][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;

/** Removes escape sequences. A redrawn line, such as a progress bar, keeps only its last state. */
export function plainLines(printed: string): string[] {
  const lines = printed.replace(SEQUENCE, '').split('\n');
  return lines.map((line) => line.split('\r').findLast(Boolean) ?? '');
}

/** Joins the last `count` lines, without trailing blank lines, and keeps the last `maxBytes`. */
export function lastLines(lines: string[], count: number, maxBytes: number): string {
  const end = lines.findLastIndex((line) => line.trim() !== '') + 1;
  const bytes = Buffer.from(lines.slice(Math.max(0, end - count), end).join('\n'));
  let start = Math.max(0, bytes.length - maxBytes);
  // Do not start in the middle of a UTF-8 character.
  while (((bytes[start] ?? 0) & 0xc0) === 0x80) start++;
  return bytes.toString('utf8', start);
}
