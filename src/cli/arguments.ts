// Parses the command line. util.parseArgs would take "- fixed it" for short options, and summaries often start that way.

import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { SaidsoError } from '../../protocol/errors.ts';
import { didYouMean } from '../text/suggest.ts';
import { GLOBAL_OPTIONS, type Option, type Syntax } from './syntax.ts';
import { beforeDashes, leadingWords } from './words.ts';

export interface Arguments {
  operands: string[];
  /** A switch has one empty value. */
  options: Map<string, string[]>;
  command: string[];
}

const OPTION = /^--?([a-zA-Z][\w-]*)(?:=(.*))?$/s;

export function usageError(verb: Syntax, message: string): SaidsoError {
  return new SaidsoError('usage', message, `saidso ${verb.name} --help`);
}

/**
 * Node has already replaced invalid UTF-8 with U+FFFD. Only on Linux can the original bytes be read, to tell it from a real one.
 */
export function encodingError(argv: string[]): SaidsoError | undefined {
  if (process.platform !== 'linux' || !argv.some((word) => word.includes('\ufffd'))) return undefined;
  const given = readFileSync('/proc/self/cmdline', 'latin1')
    .split('\0')
    .slice(-argv.length - 1, -1);
  const at = given.findIndex((word) => !isUtf8(Buffer.from(word, 'latin1')));
  if (at < 0) return undefined;
  const message = `Argument ${at + 1} is not valid UTF-8; it may be Windows-1252, or cut inside a character.`;
  return new SaidsoError('invalid_params', message, 'Convert it: iconv -f ENCODING -t UTF-8');
}

/** Drops the word `orchestration`, with which Orca's commands start. */
export function withoutOrcaPrefix(argv: string[]): string[] {
  const [at = -1] = leadingWords(argv);
  return argv[at] === 'orchestration' ? argv.toSpliced(at, 1) : argv;
}

function takesValue(verb: Syntax, word: string | undefined): boolean {
  return word?.startsWith('--') === true && (verb.options[word.slice(2)] ?? GLOBAL_OPTIONS[word.slice(2)])?.value !== undefined;
}

/** The words before `--`, with null for each that is the value of one of this verb's options. */
export function withoutValues(verb: Syntax, argv: string[]): (string | null)[] {
  return beforeDashes(argv).map((word, at) => (takesValue(verb, argv[at - 1]) ? null : word));
}

export function findVerb<V extends Syntax>(verbs: V[], argv: string[]): { verb: V; rest: string[] } | undefined {
  const indexes = leadingWords(argv);
  for (const verb of verbs) {
    const words = verb.name.split(' ');
    const own = indexes.filter((at) => !takesValue(verb, argv[at - 1])).slice(0, words.length);
    if (words.every((word, at) => argv[own[at] ?? -1] === word)) return { verb, rest: argv.filter((_, at) => !own.includes(at)) };
  }
  return undefined;
}

function checkOperands(verb: Syntax, operands: string[]): void {
  const missing = verb.operands.filter((name) => !name.startsWith('['))[operands.length];
  if (missing) throw usageError(verb, `${verb.name} needs ${missing}.`);
  if (operands.length <= verb.operands.length || verb.operands.at(-1)?.includes('…')) return;
  const hint = verb.takesCommand ? 'A command goes after --.' : verb.operands.length > 0 ? 'Put text with spaces in quotes.' : '';
  throw usageError(verb, `${verb.name} did not expect "${operands[verb.operands.length]?.slice(0, 60)}". ${hint}`.trim());
}

export function parseArguments(verb: Syntax, argv: string[]): Arguments {
  const known = new Map<string, Option>(Object.entries({ ...verb.options, ...GLOBAL_OPTIONS }));
  const words = beforeDashes(argv);
  const after = argv.slice(words.length + 1);
  const parsed: Arguments = { operands: [], options: new Map(), command: verb.takesCommand ? after : [] };
  for (let at = 0; at < words.length; at++) {
    const word = words[at] as string;
    const [, name, attached] = OPTION.exec(word) ?? [];
    // An editor may turn "--" into a long dash. "--outcome=failed" would then become the summary of a success.
    const smartDashed = /^[\u2013\u2014]-?([\w-]+)(=|$)/.exec(word)?.[1] ?? '';
    if (known.has(smartDashed)) throw usageError(verb, `--${smartDashed} starts with two hyphens, and not with a long dash.`);
    if (name === undefined) {
      parsed.operands.push(word);
      continue;
    }
    const option = known.get(name);
    if (!option) {
      const suggestion = didYouMean(
        `--${name}`,
        [...known.keys()].map((each) => `--${each}`),
      );
      const asText = verb.operands.length > 0 && !verb.takesCommand ? ' If that is text, put -- before it.' : '';
      throw usageError(verb, `${verb.name} has no option ${word.split('=')[0]}.${suggestion}${asText}`);
    }
    if (!option.value && attached !== undefined) throw usageError(verb, `--${name} takes no value.`);
    const value = option.value ? (attached ?? words[++at]) : '';
    if (value === undefined || (attached === undefined && value.startsWith('--') && known.has(value.slice(2))))
      throw usageError(verb, `--${name} needs a value: ${option.value}.`);
    const earlier = parsed.options.get(name) ?? [];
    if (!option.repeats && earlier.some((each) => each !== value))
      throw usageError(verb, `--${name} was given twice, with different values.`);
    parsed.options.set(name, [...earlier, value]);
  }
  if (!verb.takesCommand) parsed.operands.push(...after);
  checkOperands(verb, parsed.operands);
  return parsed;
}
