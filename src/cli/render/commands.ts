// Formats suggested commands. Run unchanged, they must reach the same home as the command that printed them.
import { type Advice, adviceText, saidso, type Word } from '../../../protocol/commands.ts';
import { homeFlagValue, resolveHome } from '../../home/paths.ts';
import { homeIn } from '../words.ts';

let cached: { home: string | undefined } | undefined;

function findHome(): string | undefined {
  const given = homeIn(process.argv.slice(2));
  try {
    return given === undefined ? undefined : homeFlagValue(resolveHome(given), process.env);
  } catch {
    // The error that is being printed already says what is wrong with the home.
    return undefined;
  }
}

/** The `--home` value that suggested commands need, if any. It is cached, because `status` may suggest thousands of commands. */
export function homeForAdvice(): string | undefined {
  cached ??= { home: findHome() };
  return cached.home;
}

export function spell(advice: Advice): string {
  return adviceText(advice, homeForAdvice());
}

export function command(verb: string, ...words: (Word | Word[])[]): string {
  return spell(saidso(verb, ...words));
}

/** The --run flag for a suggested command, if the verb was given one. */
export function scopeFor(run: unknown): string[] {
  return run === undefined ? [] : ['--run', String(run)];
}
