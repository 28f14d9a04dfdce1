// Control characters, and the marks that reorder or break a line, could make a terminal show what nobody wrote.
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the job
const UNSAFE = /[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
const NAMED: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

function hex(character: string, digits: number): string {
  return character.charCodeAt(0).toString(16).padStart(digits, '0');
}

function escaped(character: string): string {
  return NAMED[character] ?? (character <= '\xff' ? `\\x${hex(character, 2)}` : `\\u${hex(character, 4)}`);
}

export function escapeLine(text: string): string {
  return text.replace(UNSAFE, escaped);
}

/** As escapeLine, but line ends and tabs stay. */
export function escapeBlock(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(UNSAFE, (found) => (found === '\n' || found === '\t' ? found : escaped(found)));
}

/** JSON.stringify leaves DEL, C1 controls and direction marks as they are. */
export function safeJson(value: unknown): string {
  return JSON.stringify(value).replace(UNSAFE, (found) => `\\u${hex(found, 4)}`);
}

/** Escapes every string in a JSON value. Renderers get only such copies, so no control character reaches the terminal. */
export function escapeTexts<T>(value: T): T {
  return mapTexts(value, escapeBlock);
}

/** A copy of a JSON value, with each string changed. */
export function mapTexts<T>(value: T, change: (text: string) => string): T {
  if (typeof value === 'string') return change(value) as T;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((each) => mapTexts(each, change)) as T;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, mapTexts(each, change)])) as T;
}
