// Finds the verb's words on a command line. This file must load on an old Node, as old-node.ts does.

export function beforeDashes(argv: string[]): string[] {
  return argv.includes('--') ? argv.slice(0, argv.indexOf('--')) : argv;
}

/** The indexes of the words that could name a verb. Global options may come before and between them. */
export function leadingWords(argv: string[]): number[] {
  return beforeDashes(argv).flatMap((word, at) => (word.startsWith('-') || argv[at - 1] === '--home' ? [] : [at]));
}

/** A hook exits with 0 whatever went wrong, because an agent may take any other status for a denial. */
export function isHook(argv: string[]): boolean {
  return ['hook', 'wake'].includes(argv[leadingWords(argv)[0] ?? -1] ?? '');
}

/** The value of `--home`, for code that has no parsed arguments. */
export function homeIn(argv: string[]): string | undefined {
  const words = beforeDashes(argv);
  const at = words.findIndex((word) => word === '--home' || word.startsWith('--home='));
  return words[at] === '--home' ? words[at + 1] : words[at]?.slice('--home='.length);
}
