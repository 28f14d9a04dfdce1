// How each format quotes text from workers, users and programs, so that it cannot pass for saidso's own words.

import { oneLine } from '../text/describe.ts';
import { escapeBlock } from '../text/escape.ts';
import { endOf, startOf } from '../text/excerpt.ts';

export interface Quoting {
  /** Quotes a name, a command or prose on one line. A long text keeps its start. */
  line(text: string): string;
  /** Quotes a program's output as lines under a list item. A long output keeps its end. */
  output(text: string): string;
}

/** Shows the characters that a terminal would obey, or that XML cannot hold, as escapes. */
export function visible(text: string): string {
  return escapeBlock(text.toWellFormed()).replace(/[\ufffe\uffff]/g, (found) => `\\u${found.charCodeAt(0).toString(16)}`);
}

export function visibleLine(text: string): string {
  return oneLine(visible(text));
}

function indented(text: string, margin: string): string {
  return text.replace(/^/gm, margin);
}

/** More backticks than the text has in a row, so that nothing in it can end the span or the block. */
function fenceFor(text: string, least: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length + 1), least));
}

function codeSpan(line: string): string {
  const [fence, space] = [fenceFor(line, 1), /^`|`$/.test(line) ? ' ' : ''];
  return `${fence}${space}${line || ' '}${space}${fence}`;
}

/**
 * Every text becomes code. Backslash escapes would not do, because GitHub finds mentions, issue numbers, links and emoji
 * after it has parsed the Markdown, everywhere but in code. This does not protect a commit message, which is not Markdown:
 * there a worker's "Fixes #1" would count.
 */
export function markdownQuoting(textLength: number, outputLength: number): Quoting {
  return {
    line: (text) => codeSpan(startOf(visibleLine(text), textLength)),
    output(text) {
      const shown = endOf(visible(text).trimEnd(), outputLength);
      const fence = fenceFor(shown, 3);
      return indented(`${fence}text\n${shown}\n${fence}`, '  ');
    },
  };
}

export const PLAIN: Quoting = {
  line: visibleLine,
  output: (text) => indented(visible(text).trimEnd(), '    '),
};
