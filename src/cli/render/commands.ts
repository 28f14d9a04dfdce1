// The commands that are suggested to a person. Run as they stand, they must reach the same home as the one that printed them.
import { resolveHome } from '../../home/paths.ts';
import { quote } from '../../text/quote.ts';
import { beforeDashes } from '../words.ts';

function homeFlag(): string {
  const words = beforeDashes(process.argv.slice(2)).flatMap((word) =>
    word.startsWith('--home=') ? ['--home', word.slice(7)] : word,
  );
  if (!words.includes('--home')) return '';
  try {
    const { directory } = resolveHome(words[words.indexOf('--home') + 1]);
    return directory === resolveHome().directory ? '' : ` --home ${quote(directory)}`;
  } catch {
    // The error that is being printed says what is wrong with it.
    return '';
  }
}

export function command(words: string): string {
  return `saidso ${words}${homeFlag()}`;
}

/** For advice from elsewhere, in which a command may stand inside a sentence. */
export function forThisHome(advice: string): string {
  const flag = homeFlag();
  return flag && !advice.includes('--home') ? advice.replace(/(?<=^|: |`)saidso(?= [a-z])/g, () => `saidso${flag}`) : advice;
}
