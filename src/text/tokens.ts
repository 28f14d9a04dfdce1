const UNITS: Record<string, number> = { '': 1, k: 1e3, m: 1e6 };

export const TOKENS = /^(\d{1,15}(?:\.0)?|\d{1,3}(?:[_,]\d{3}){1,4}|\d{1,9}(?:\.\d+)?(?= ?[kKmM])) ?([kKmM])?$/;
export const TOKENS_HINT = 'a number of tokens such as 500000, 500k or 1.5M';

/** Undefined if the text is not a number of tokens. */
export function parseTokens(text: string): number | undefined {
  const [, amount, unit = ''] = TOKENS.exec(text.trim()) ?? [];
  // "1,500M" means 1.5M in half of the world.
  if (amount === undefined || (unit !== '' && amount.includes(','))) return undefined;
  return Math.round(Number(amount.replace(/[_,]/g, '')) * (UNITS[unit.toLowerCase()] as number));
}

/** Rounds to three digits, in the form that `parseTokens` reads. */
export function shortTokens(tokens: number): string {
  const rounded = Number(tokens.toPrecision(3));
  return rounded >= 1e6 ? `${rounded / 1e6}M` : rounded >= 1e3 ? `${rounded / 1e3}k` : String(tokens);
}
