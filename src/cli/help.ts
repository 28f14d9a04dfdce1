import { GLOBAL_OPTIONS } from './syntax.ts';
import type { Verb } from './verb.ts';

const COLUMNS = 80;

/** Breaks between words. The worker's commands load this file, so it uses no library. */
function wrap(text: string, indent = 0): string {
  const line = new RegExp(`\\S.{0,${COLUMNS - indent - 1}}(?= |$)|\\S+`, 'g');
  return (text.match(line) ?? []).join(`\n${' '.repeat(indent)}`);
}

function columns(rows: [string, string][], width = Math.max(...rows.map(([left]) => left.length))): string {
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${wrap(right, width + 4)}`).join('\n');
}

/** The first sentence of a verb's summary. */
export function headlineOf({ summary }: Pick<Verb, 'summary'>): string {
  return summary.split('. ', 1)[0] as string;
}

export function verbHelp({ name, summary, operands, options, takesCommand, example }: Verb): string {
  const usage = ['saidso', name, ...operands, '[options]', ...(takesCommand ? ['[-- CMD…]'] : [])].join(' ');
  const all = Object.entries({ ...options, ...GLOBAL_OPTIONS });
  const rows = all.map(([flag, { value, help }]): [string, string] => [`--${flag}${value ? ` ${value}` : ''}`, help]);
  const hasText = [...operands, ...all.map(([, { value }]) => value)].some((each) => each?.includes('TEXT'));
  const note = hasText ? '\nTEXT is an argument, or - for standard input.' : '';
  return `${wrap(`${summary}.`)}\n\nUsage: ${usage}${note}\n\n${columns(rows)}\n\nExample:\n  ${example}`;
}

export function overview(groups: Record<string, Verb[]>): string {
  const width = Math.max(...Object.values(groups).flatMap((verbs) => verbs.map(({ name }) => name.length)));
  const rowsOf = (verbs: Verb[]): [string, string][] => verbs.map((verb) => [verb.name, headlineOf(verb)]);
  return [
    'saidso runs coding agents from a plan, checks their work and lands it.',
    'Usage: saidso VERB [options]. Every verb takes --help, --json and --home DIR.',
    ...Object.entries(groups).map(([title, verbs]) => `${title}:\n${columns(rowsOf(verbs), width)}`),
    'Exit status: 0 done, 1 failed, 2 usage, 3 refused, 4 timed out.\nExample:\n  saidso plan night.yaml --land night --wait',
  ].join('\n\n');
}
