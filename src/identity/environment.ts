/** Parses the NAME=value strings of a process's environment. */
export function parseEnvironment(entries: string[]): Record<string, string> {
  const pairs = entries.map((entry) => [entry, entry.indexOf('=')] as const).filter(([, at]) => at > 0);
  return Object.fromEntries(pairs.map(([entry, at]) => [entry.slice(0, at), entry.slice(at + 1)]));
}
