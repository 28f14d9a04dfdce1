// The commands that are suggested to a person. Run as they stand, they must reach the same home as the one that printed them.
import { resolveHome } from '../../home/paths.ts';
import { quote } from '../../text/quote.ts';
import { homeIn } from '../words.ts';

function findHomeFlag(): string {
  const given = homeIn(process.argv.slice(2));
  if (given === undefined) return '';
  try {
    const { directory } = resolveHome(given);
    return directory === resolveHome().directory ? '' : ` --home ${quote(directory)}`;
  } catch {
    // The error that is being printed says what is wrong with it.
    return '';
  }
}

let knownHomeFlag: string | undefined;

/** Found once, because `status` suggests several commands for each of a thousand workers. */
function homeFlag(): string {
  knownHomeFlag ??= findHomeFlag();
  return knownHomeFlag;
}

export function command(words: string): string {
  return `saidso ${words}${homeFlag()}`;
}

/** For advice from elsewhere, in which a command may stand inside a sentence. */
export function forThisHome(advice: string): string {
  const flag = homeFlag();
  return flag && !advice.includes('--home') ? advice.replace(/(?<=^|: |`)saidso(?= [a-z])/g, () => `saidso${flag}`) : advice;
}
