import { GLOBAL_OPTIONS } from './syntax.ts';
import type { Verb } from './verb.ts';

function columns(rows: [string, string][]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join('\n');
}

export function verbHelp({ name, summary, operands, options, takesCommand, example }: Verb): string {
  const usage = ['saidso', name, ...operands, '[options]', ...(takesCommand ? ['[-- CMD…]'] : [])].join(' ');
  const all = Object.entries({ ...options, ...GLOBAL_OPTIONS });
  const rows = all.map(([flag, { value, help }]): [string, string] => [`--${flag}${value ? ` ${value}` : ''}`, help]);
  const hasText = [...operands, ...all.map(([, { value }]) => value)].some((each) => each?.includes('TEXT'));
  const note = hasText ? '\nTEXT is an argument, or - for standard input.' : '';
  return `${summary}.\n\nUsage: ${usage}${note}\n\n${columns(rows)}\n\nExample:\n  ${example}`;
}

export function overview(groups: Record<string, Verb[]>): string {
  const sections = Object.entries(groups).map(
    ([title, verbs]) => `${title}:\n${columns(verbs.map(({ name, summary }) => [name, summary]))}`,
  );
  return [
    'saidso: a task is done when its worker said so, and the kernel says it was the worker.',
    'Usage: saidso VERB [options]. Every verb takes --help, --json and --home DIR.',
    ...sections,
    'Exit status: 0 done, 1 failed, 2 usage, 3 refused, 4 timed out.\nExample:\n  saidso demo',
  ].join('\n\n');
}
