// Reads a pane's screen for reasons not to type into it. These are guesses, so each can only refuse.
import { realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';

export interface Screen {
  lines: string[];
  cursorColumn: number;
  cursorRow: number;
}

const FRAME = /^[\s│┃|╭╰─]+|[\s│┃|╮╯─]+$/g;
const LABELLED_PATH = /\b(?:cwd|workdir|workspace|directory|folder|project|repo(?:sitory)?)\s*[:=]\s*([~/].*)/i;
const PROMPT_OR_BARE_PATH = /^(?:\S+@\S+:)?([~/]\S*?)(?:[$#%]?(?:\s.*)?)$/;
const ENDS_IN_PROMPT = /(^|[>❯›»▌$#%*:│┃|])$/;
const CONFIRMATION = /[[(]y(es)?\/no?[\])]|^[>❯›●]\s*\d\.\s/i;

function realDirectory(shown: string): string | undefined {
  try {
    const path = realpathSync(shown.replace(/^~(?=\/|$)/, homedir));
    return statSync(path).isDirectory() ? path : undefined;
  } catch {
    return undefined;
  }
}

function directoryOn(line: string): string | undefined {
  const bare = line.replace(FRAME, '');
  const shown = LABELLED_PATH.exec(bare)?.[1] ?? PROMPT_OR_BARE_PATH.exec(bare)?.[1];
  if (shown === undefined || shown === '/') return undefined;
  return realDirectory(shown) ?? realDirectory(shown.split(/\s/)[0] as string);
}

/** The last workspace that the screen names, if that is neither in nor round the worker's own. */
export function otherWorkspace(screen: Screen, cwd: string): string | undefined {
  const shown = screen.lines.map(directoryOn).findLast(Boolean);
  const contains = (outer: string, inner: string): boolean => `${inner}/`.startsWith(outer === '/' ? outer : `${outer}/`);
  return shown === undefined || contains(shown, cwd) || contains(cwd, shown) ? undefined : shown;
}

/** Enter would submit a person's draft, or answer a question that was put to them. */
export function awaitsPerson({ lines, cursorRow, cursorColumn }: Screen): boolean {
  const beforeCursor = [...(lines[cursorRow] ?? '')].slice(0, cursorColumn).join('').trim();
  const lastLines = lines.filter((line) => line.trim() !== '').slice(-8);
  return !ENDS_IN_PROMPT.test(beforeCursor) || lastLines.some((line) => CONFIRMATION.test(line.replace(FRAME, '')));
}
