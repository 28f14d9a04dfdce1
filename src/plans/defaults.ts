// Merges a task's own keys with the plan's defaults.

import { EVERY_SCOPE, type OptionName, TERMS, termsIn } from '../../protocol/terms.ts';

export interface Setting {
  line: number;
  /** Undefined for null and for a switch that is off. Either one removes a default. */
  value: unknown;
  /** For a list, the line of each item. */
  itemLines?: number[] | undefined;
}

export type Settings = Map<string, Setting>;

/** A task that sets the key on the left does not inherit the keys on the right. */
const REPLACES: [string, string[]][] = [
  ['task', ['task-file']],
  ['task-file', ['task']],
  ['setup', ['no-setup']],
  ['no-setup', ['setup']],
  ['confine', ['no-confine']],
  ['no-confine', ['confine']],
  ['command', ['agent', 'args']],
  ['agent', ['command']],
  ['background', ['split', 'tmux-session']],
  ['split', ['background', 'tmux-session']],
  ['tmux-session', ['background', 'split']],
  ['host', ['split']],
];

/** The key on the left is inherited only by a task that has one of the keys on the right. */
const REQUIRES: [string, string[]][] = [
  ['args', ['agent']],
  ...termsIn(EVERY_SCOPE).flatMap(([, { key, needs }]): [string, string[]][] =>
    needs ? [[key, needs.map((name) => TERMS[name as OptionName].key)]] : [],
  ),
];

/** The default review settings, which a task's `review` extends if it names no agent or command. */
function reviewerOf(defaults: Settings): Settings {
  const review = defaults.get('review');
  return review?.value instanceof Map ? review.value : new Map(review && [['agent', review]]);
}

/** Every setting in the result has a value. */
export function withDefaults(name: string, own: Settings, defaults: Settings): Settings {
  const inherited = new Map(defaults);
  for (const [key, replaced] of REPLACES) {
    if (own.get(key)?.value !== undefined) for (const other of replaced) inherited.delete(other);
  }
  const defaultAgent = defaults.get('agent')?.value;
  if (defaultAgent !== undefined) {
    // Beside an agent, a command is that agent's arguments.
    if (own.has('agent') || own.has('args')) inherited.delete('command');
    // One agent's arguments and model mean nothing to another.
    if (own.has('agent') && own.get('agent')?.value !== defaultAgent) for (const key of ['args', 'model']) inherited.delete(key);
  }
  // A task that the default `after` names does not inherit it, or the plan would have a cycle.
  if ((defaults.get('after')?.value as string[] | undefined)?.includes(name)) inherited.delete('after');

  const settings = new Map([...inherited, ...own]);
  // Variables are inherited one by one.
  const env = settings.get('env');
  if (env?.value) {
    const all = Object.entries({ ...(defaults.get('env')?.value as object), ...env.value });
    settings.set('env', { ...env, value: Object.fromEntries(all.filter(([, value]) => value !== null)) });
  }
  const review = own.get('review');
  if (review?.value instanceof Map && !review.value.has('agent') && !review.value.has('command'))
    settings.set('review', { ...review, value: new Map([...reviewerOf(defaults), ...review.value]) });
  // Without a worktree and a check there is no install for `setup: null` to turn off.
  const setup = settings.get('setup');
  if (setup && setup.value === undefined && settings.get('worktree')?.value && settings.get('check')?.value)
    settings.set('no-setup', { line: setup.line, value: true });
  for (const [key, { value }] of settings) if (value === undefined) settings.delete(key);
  // In reverse, because an option may need a later option that may itself be dropped here.
  for (const [dependent, required] of REQUIRES.toReversed()) {
    if (!required.some((key) => settings.has(key)) && !own.has(dependent)) settings.delete(dependent);
  }
  return settings;
}
