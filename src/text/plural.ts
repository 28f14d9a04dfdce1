export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Each count that is above zero with its name, as in "2 running". */
export function listCounts(counts: Record<string, number | undefined>): string[] {
  return Object.entries(counts).flatMap(([name, count]) => (count && count > 0 ? `${count} ${name}` : []));
}
