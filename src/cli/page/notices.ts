// The lines above the keys: the result of the last action, or else a notice about the whole page.

import { oneLine } from '../../text/describe.ts';
import { type Colour, paint } from '../render/style.ts';
import type { Feed } from './feed.ts';
import type { Item } from './items.ts';
import { wrapped } from './panels.ts';

const MAX_LINES = 3;
/** How long a message of success is shown. A warning or an error stays until the next key. */
const SUCCESS_MS = 5000;

interface Notice {
  text: string;
  colour?: Colour | undefined;
}

function pageNotice({ fleet: { status, toMerge } }: Feed, item: Item | undefined): Notice {
  const { yours, joins, warning } = status;
  const offer = joins.some(({ run }) => run === item?.run) ? ' Press J to join it, and steer it from here.' : '';
  if (warning || (item && !yours.includes(item.run)))
    return { text: warning ?? `You only read this run.${offer}`, colour: 'yellow' };
  return {
    text:
      toMerge.length > 0 ? `No task runs or waits. Finished work is in ${toMerge.join(', ')}: select, and press m to merge.` : '',
  };
}

export class Notices {
  #latest: (Notice & { at: number }) | undefined;

  set(text: string, colour?: Colour): void {
    this.#latest = text === '' ? undefined : { text, colour, at: Date.now() };
  }

  render(feed: Feed, item: Item | undefined, width: number): string[] {
    const latest = this.#latest && (this.#latest.colour || Date.now() - this.#latest.at < SUCCESS_MS) ? this.#latest : undefined;
    const stale: Notice | undefined = feed.lastError ? { text: `Out of date: ${feed.lastError}`, colour: 'red' } : undefined;
    const { text, colour } = stale ?? latest ?? pageNotice(feed, item);
    const lines = text === '' ? [] : wrapped(oneLine(text.slice(0, 1000)), width);
    return lines.slice(0, MAX_LINES).map((line) => paint(colour, line));
  }
}
