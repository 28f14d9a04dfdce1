// Follows what only the selected line shows: its output, its whole texts and its change.

import type { Dispatch } from '../../../protocol/objects.ts';
import { escapeBlock, harmless } from '../../text/escape.ts';
import type { Invocation } from '../invocation.ts';
import { describeError } from './feed.ts';
import type { Item } from './items.ts';

export interface Details {
  output?: string;
  /** With no text cut short. */
  dispatch?: Dispatch;
  /** The sum of what it has changed so far, before a report. */
  change?: string | undefined;
}

/** What need not be asked for again. */
interface Seen {
  hasTexts?: boolean;
  hasEnded?: boolean;
  changeAt?: number;
  /** Its last call and the end of its output when the change was read. The change is read again only once these differ. */
  changeOf?: string;
}

const OUTPUT_LINES = 200;
/** The delay before the first look, so that a key that is held down passes over lines without a call for each. */
const SOONEST_MS = 60;
const BUSY_MS = 300;
const QUIET_MS = 2000;
/** Each look has git read the whole worktree. */
const CHANGE_MS = 10_000;

function shapeOf(dispatch: Dispatch | undefined): string {
  return JSON.stringify([dispatch?.id, dispatch?.state, dispatch?.questions, dispatch?.checks]);
}

export class Inspector {
  details: Details = {};
  readonly #args: Invocation;
  readonly #onChange: () => void;
  #item: Item | undefined;
  #timer: NodeJS.Timeout | undefined;
  #seen: Seen = {};

  constructor(args: Invocation, onChange: () => void) {
    this.#args = args;
    this.#onChange = onChange;
  }

  select(item: Item | undefined): void {
    const before = this.#item;
    this.#item = item;
    const isSame = before?.worker?.id === item?.worker?.id && before?.dispatch?.id === item?.dispatch?.id;
    const isAsItWas = before?.worker?.pid === item?.worker?.pid && shapeOf(before?.dispatch) === shapeOf(item?.dispatch);
    if (isSame && isAsItWas) return;
    this.details = isSame ? { output: this.details.output ?? '' } : {};
    this.#seen = {};
    this.#lookIn(SOONEST_MS);
  }

  #lookIn(delayMs: number): void {
    clearTimeout(this.#timer);
    if (this.#item?.worker && !this.#item.isFormer) this.#timer = setTimeout(() => this.#look(delayMs), delayMs);
  }

  async #look(lastDelayMs: number): Promise<void> {
    const [item, seen] = [this.#item as Item, this.#seen];
    const found = await this.#read(item, seen);
    if (seen !== this.#seen) return;
    const isQuiet = found.output === this.details.output;
    this.details = { ...this.details, ...found };
    if (!isQuiet || found.dispatch || found.change) this.#onChange();
    if (!seen.hasEnded) this.#lookIn(isQuiet ? Math.min(2 * lastDelayMs, QUIET_MS) : BUSY_MS);
  }

  async #read({ name, run, worker, dispatch }: Item, seen: Seen): Promise<Details> {
    const found: Details = {};
    try {
      if (dispatch?.abridged && !seen.hasTexts) {
        found.dispatch = harmless((await this.#args.call('dispatch_show', { dispatch: dispatch.id })).dispatch);
        seen.hasTexts = true;
      }
      const { text, ended, warning } = await this.#args.call('output', { name, run, lines: OUTPUT_LINES });
      found.output = escapeBlock(text || (warning ?? ''));
      seen.hasEnded = ended;
      const signOfWork = `${dispatch?.lastCallAt} ${text.slice(-200)}`;
      const isDue = signOfWork !== seen.changeOf && Date.now() - (seen.changeAt ?? 0) > CHANGE_MS;
      if (worker?.worktree && dispatch && !dispatch.changes && isDue) {
        Object.assign(seen, { changeAt: Date.now(), changeOf: signOfWork });
        const diff = await this.#args.call('diff', { name: dispatch.id, run, stat: true }).catch(() => undefined);
        found.change = diff && (escapeBlock(diff.patch.trim().split('\n').at(-1)?.trim() ?? '') || 'no change');
      }
    } catch (error) {
      found.output = describeError(error);
    }
    return found;
  }
}
