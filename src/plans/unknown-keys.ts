// Guesses what was meant by a key that plans do not have.
import { didYouMean } from '../text/suggest.ts';
import { isTaskKey, PLAN_KEYS, TASK_KEYS } from './keys.ts';
import { invalid, type Mistake, shown } from './mistakes.ts';
import type { Entry } from './tree.ts';

const ENVIRONMENT = 'Tasks get the environment of the command that adds them. For one task: command: [env, NAME=value, PROGRAM]';

/** Keys that people expect, and that have no counterpart. */
const ADVICE = new Map([
  ['name', "A task's name is its key under `tasks:`. Remove this line."],
  ['env', ENVIRONMENT],
  ['environment', ENVIRONMENT],
  ['timeout', 'A task has no time limit. There are check-timeout, setup-timeout, start-timeout and silent-after.'],
]);

function suggestion(key: string, table: Record<string, { description: string; elsewhere?: string[] }>): string {
  const bare = (word: string): string => word.toLowerCase().replace(/[-_\s]/g, '');
  const given = bare(key);
  const meant = Object.entries(table).find(([known, { elsewhere }]) => bare(known) === given || elsewhere?.includes(given));
  return meant ? ` Did you mean ${meant[0]}?` : didYouMean(key.slice(0, 100), Object.keys(table));
}

/** YAML takes a // comment, and the spaces of text pasted from a web page, for part of the next key. */
function strayText({ key, line }: Entry): Mistake | undefined {
  if (/^\/[/*]/.test(key))
    return invalid(line, 'A comment starts with #, and not with a slash.', 'Remove it, or write # in its place.');
  if (!/[^\S \t\n]/.test(key)) return undefined;
  return invalid(
    line,
    `${shown(key)} holds a space that is not an ordinary one, such as U+00A0.`,
    "Type this line's spaces again.",
  );
}

export function unknownTaskKey(entry: Entry): Mistake {
  const { key, line } = entry;
  const advice = ADVICE.get(key);
  const message = `A task has no key ${shown(key)}.${advice ? '' : suggestion(key, TASK_KEYS)}`;
  const next = key.includes(' ')
    ? "If this is text, put all of it in 'single quotes': a comma ends it inside { }, and a colon makes a key of it."
    : `A task's keys are ${Object.keys(TASK_KEYS).join(', ')}.`;
  return strayText(entry) ?? invalid(line, message, advice ?? next);
}

export function unknownPlanKey(entry: Entry): Mistake {
  const { key, line } = entry;
  const isMisplaced = isTaskKey(key) && key !== 'task';
  const message = `A plan has no key ${shown(key)} at the top.${isMisplaced ? '' : suggestion(key, PLAN_KEYS)}`;
  const next = isMisplaced
    ? 'Indent it under a task, or under `defaults:`.'
    : 'The keys there are jobs, defaults and tasks; indent each task under `tasks:`. Keys that begin with x- are ignored.';
  return strayText(entry) ?? invalid(line, message, next);
}
