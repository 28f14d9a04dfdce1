// The commands that are suggested to a person. Run as they stand, they must reach the same home as the one that printed them.
import { type Advice, adviceText, saidso, type Word } from '../../../protocol/commands.ts';
import { homeFlagValue, resolveHome } from '../../home/paths.ts';
import { homeIn } from '../words.ts';

let known: { home: string | undefined } | undefined;

function findHome(): string | undefined {
  const given = homeIn(process.argv.slice(2));
  try {
    return given === undefined ? undefined : homeFlagValue(resolveHome(given), process.env);
  } catch {
    // The error that is being printed says what is wrong with it.
    return undefined;
  }
}

/** Found once, because `status` suggests several commands for each of a thousand workers. */
export function homeToSpell(): string | undefined {
  known ??= { home: findHome() };
  return known.home;
}

export function spell(advice: Advice): string {
  return adviceText(advice, homeToSpell());
}

export function command(verb: string, ...words: (Word | Word[])[]): string {
  return spell(saidso(verb, ...words));
}

/** The --run flag for a name, if the verb was given one. */
export function scopeFor(run: unknown): string[] {
  return run === undefined ? [] : ['--run', String(run)];
}
