// Commands that saidso suggests, as data. Only this file spells them out, so nothing has to read one back out of a sentence.

/** A placeholder that the reader must fill in. */
export interface Blank {
  blank: string;
}

export const TEXT: Blank = { blank: 'TEXT' };
export const NAME: Blank = { blank: 'NAME' };
export const PID: Blank = { blank: 'PID' };
export const ID: Blank = { blank: 'ID' };

export type Word = string | Blank;

/** A program and its arguments. */
export interface Command {
  words: Word[];
}

/** What to do next: words, a command, or several of them in a row. */
export type Advice = string | Command | (string | Command)[];

/** A command that can be run as it stands. `argv` begins with the program. */
export interface Action {
  argv: string[];
}

export function saidso(verb: string, ...words: (Word | Word[])[]): Command {
  return { words: ['saidso', ...verb.split(' '), ...words.flat()] };
}

/** Quotes a text as one shell word. */
export function quote(word: string): string {
  return /^[\p{L}\p{N}_@%+:,./-]+$/u.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

function wordsOf({ words }: Command, home: string | undefined): Word[] {
  if (home === undefined || words[0] !== 'saidso' || words.includes('--home')) return words;
  return words.toSpliced(words.includes('--') ? words.indexOf('--') : words.length, 0, '--home', home);
}

/** Pass `home` when the commands need a `--home` flag to reach the right home. */
export function adviceText(advice: Advice, home?: string): string {
  const spell = (word: Word): string => (typeof word === 'string' ? quote(word) : word.blank);
  return [advice]
    .flat()
    .map((part) => (typeof part === 'string' ? part : wordsOf(part, home).map(spell).join(' ')))
    .join(' ');
}

/** Leaves out commands with a placeholder, because a program would run them unfilled. */
export function actionsIn(advice: Advice, home?: string): Action[] {
  return [advice].flat().flatMap((part) => {
    const argv = typeof part === 'string' ? undefined : wordsOf(part, home);
    return argv?.every((word) => typeof word === 'string') ? [{ argv }] : [];
  });
}
