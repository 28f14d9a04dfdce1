// The flags for a task's options, which protocol/terms.ts declares.

import { AGENTS } from '../../protocol/agents.ts';
import type { Params } from '../../protocol/methods.ts';
import { RUN_TERM_LIST, type RunOptions } from '../../protocol/run-terms.ts';
import { helpOf, type Notation, type Options, type RunTerm, type Scope, termsIn, WORK } from '../../protocol/terms.ts';
import { absolutePath, expandTilde } from '../home/paths.ts';
import { hasProgram, optionErrorIn } from '../rules/options.ts';
import { parseJson } from '../text/json.ts';
import { parseTokens, TOKENS_HINT } from '../text/tokens.ts';
import type { Invocation } from './invocation.ts';
import type { Option } from './syntax.ts';
import { RUN_OPTION } from './verb.ts';

export const GRACE_OPTION: Record<string, Option> = {
  grace: { value: 'D', help: 'The time between SIGTERM and SIGKILL (default: 10s)' },
};

/** A path on another host stays as it was typed. */
export function pathIn(args: Invocation, flag: string): string {
  const path = args.value(flag) as string;
  return args.has('host') ? path : absolutePath(path);
}

function schemaIn(args: Invocation, flag: string): unknown {
  const file = args.value(flag) as string;
  if (file.trimStart().startsWith('{')) throw args.usageError(`--${flag} takes the name of a file that holds the schema.`);
  return parseJson(args.read(expandTilde(file)), file);
}

function variablesIn(args: Invocation, flag: string): Record<string, string> {
  const pairs = (args.values(flag) ?? []).map((given) => {
    const at = given.indexOf('=');
    if (at < 1) throw args.usageError(`--${flag} takes NAME=VALUE, and not "${given.slice(0, 60)}".`);
    return [given.slice(0, at), given.slice(at + 1)];
  });
  return Object.fromEntries(pairs);
}

function tokensIn(args: Invocation, flag: string): number {
  const given = args.value(flag) as string;
  const tokens = parseTokens(given);
  if (tokens === undefined) throw args.usageError(`--${flag} takes ${TOKENS_HINT}, and not "${given.slice(0, 60)}".`);
  return tokens;
}

const READERS: Record<Notation, (args: Invocation, flag: string) => unknown> = {
  switch: () => true,
  toggle: () => true,
  text: (args, flag) => args.value(flag),
  path: pathIn,
  names: (args, flag) => args.list(flag),
  patterns: (args, flag) => args.values(flag),
  words: (args) => args.command,
  count: (args, flag) => args.integer(flag),
  tokens: tokensIn,
  duration: (args, flag) => args.durationMs(flag),
  agent: (args, flag) => args.choice(flag, AGENTS),
  reviewer: (args, flag) => args.choice(flag, AGENTS),
  schema: schemaIn,
  variables: variablesIn,
};

/** A `words` option gets no flag, because its value follows `--`. */
function flagsOf(terms: [string, RunTerm][]): Record<string, Option> {
  const flags = terms.flatMap(([, term]) => {
    const { key, form, placeholder, helpForNone } = term;
    const flag = { value: placeholder, help: helpOf(term), repeats: ['names', 'patterns', 'variables'].includes(form) };
    return form === 'words' ? [] : [[key, flag], ...(helpForNone ? [[`no-${key}`, { help: helpForNone }]] : [])];
  });
  return Object.fromEntries(flags);
}

function valuesOf(args: Invocation, terms: [string, RunTerm][]): object {
  const values = terms.flatMap(([name, { key, form }]) => {
    if (!args.has(`no-${key}`)) return form === 'words' || args.has(key) ? [[name, READERS[form](args, key)]] : [];
    if (args.has(key)) throw args.usageError(`--${key} cannot go with --no-${key}.`);
    return [[name, form === 'toggle' ? false : null]];
  });
  return Object.fromEntries(values);
}

export function flagsFor(scopes: readonly Scope[]): Record<string, Option> {
  return flagsOf(termsIn(scopes));
}

export const RUN_FLAGS = flagsOf(RUN_TERM_LIST);

export function runOptionsFrom(args: Invocation): RunOptions {
  return valuesOf(args, RUN_TERM_LIST);
}

export function optionsFrom<S extends Scope>(args: Invocation, scopes: readonly S[]): Options<S> {
  const options: Options = valuesOf(args, termsIn(scopes));
  if (args.verb.takesCommand && !hasProgram(options))
    throw args.usageError(`${args.verb.name} needs --agent AGENT, or a command after --.`);
  const error = optionErrorIn(options, (key) => `--${key}`, ['program']);
  if (error) throw args.usageError(error.message);
  return options as Options<S>;
}

export const RETRY_OPTIONS: Record<string, Option> = {
  note: { value: 'TEXT', help: 'What to do differently. With a note, work that succeeded can be sent back too' },
  onto: {
    value: 'REF',
    help: 'Send the task back with its change on top of this branch or commit, and conflict markers where it clashes',
  },
  worker: { value: 'NAME', help: 'A live, idle worker, for work that was given by hand (default: the same one)' },
  force: { help: 'Retry even after three failed attempts, or after a success' },
  ...flagsFor(WORK),
  ...RUN_OPTION,
};

export function retryOf(args: Invocation): Omit<Params<'retry'>, 'dispatch'> {
  const params = { worker: args.value('worker'), force: args.has('force'), onto: args.value('onto') };
  return { ...params, ...optionsFrom(args, WORK), note: args.text(args.value('note')) };
}
