// Polls for the details of the selected line: its output, its full texts and its change.

import type { Dispatch } from '../../../protocol/objects.ts';
import { escapeBlock, escapeTexts } from '../../text/escape.ts';
import type { Invocation } from '../invocation.ts';
import { describeError } from './feed.ts';
import type { Item } from './items.ts';

export interface Details {
  output?: string;
  /** The dispatch with its texts in full. */
  dispatch?: Dispatch;
  /** The last line of `diff --stat`, for a worker that has not reported yet. */
  change?: string | undefined;
}

/** What has been fetched for the selected line, so that it is not fetched again. */
interface Fetched {
  hasTexts?: boolean;
  hasEnded?: boolean;
  changeReadAt?: number;
  /** The worker's last call and the end of its output when the change was read. It is read again only once these differ. */
  activityAtChange?: string;
}

const OUTPUT_LINES = 200;
/** The delay before the first poll, so that holding a key down passes over lines without a call for each. */
const FIRST_POLL_MS = 60;
const BUSY_POLL_MS = 300;
const QUIET_POLL_MS = 2000;
/** The least time between reads of the change, because each makes git read the whole worktree. */
const CHANGE_POLL_MS = 10_000;

function fingerprintOf(dispatch: Dispatch | undefined): string {
  return JSON.stringify([dispatch?.id, dispatch?.state, dispatch?.questions, dispatch?.checks]);
}

export class Inspector {
  details: Details = {};
  readonly #args: Invocation;
  readonly #onChange: () => void;
  #item: Item | undefined;
  #timer: NodeJS.Timeout | undefined;
  #fetched: Fetched = {};

  constructor(args: Invocation, onChange: () => void) {
    this.#args = args;
    this.#onChange = onChange;
  }

  select(item: Item | undefined): void {
    const before = this.#item;
    this.#item = item;
    const isSame = before?.worker?.id === item?.worker?.id && before?.dispatch?.id === item?.dispatch?.id;
    const isUnchanged =
      before?.worker?.pid === item?.worker?.pid && fingerprintOf(before?.dispatch) === fingerprintOf(item?.dispatch);
    if (isSame && isUnchanged) return;
    this.details = isSame ? { output: this.details.output ?? '' } : {};
    this.#fetched = {};
    this.#pollIn(FIRST_POLL_MS);
  }

  #pollIn(delayMs: number): void {
    clearTimeout(this.#timer);
    if (this.#item?.worker && !this.#item.isFormer) this.#timer = setTimeout(() => this.#poll(delayMs), delayMs);
  }

  async #poll(lastDelayMs: number): Promise<void> {
    const [item, fetched] = [this.#item as Item, this.#fetched];
    const found = await this.#read(item, fetched);
    if (fetched !== this.#fetched) return;
    const isQuiet = found.output === this.details.output;
    this.details = { ...this.details, ...found };
    if (!isQuiet || found.dispatch || found.change) this.#onChange();
    if (!fetched.hasEnded) this.#pollIn(isQuiet ? Math.min(2 * lastDelayMs, QUIET_POLL_MS) : BUSY_POLL_MS);
  }

  async #read({ name, run, worker, dispatch }: Item, fetched: Fetched): Promise<Details> {
    const found: Details = {};
    try {
      if (dispatch?.abridged && !fetched.hasTexts) {
        found.dispatch = escapeTexts((await this.#args.call('dispatch_show', { dispatch: dispatch.id })).dispatch);
        fetched.hasTexts = true;
      }
      const { text, ended, warning } = await this.#args.call('output', { name, run, lines: OUTPUT_LINES });
      found.output = escapeBlock(text || (warning ?? ''));
      fetched.hasEnded = ended;
      const activity = `${dispatch?.lastCallAt} ${text.slice(-200)}`;
      const isDue = activity !== fetched.activityAtChange && Date.now() - (fetched.changeReadAt ?? 0) > CHANGE_POLL_MS;
      if (worker?.worktree && dispatch && !dispatch.changes && isDue) {
        Object.assign(fetched, { changeReadAt: Date.now(), activityAtChange: activity });
        const diff = await this.#args.call('diff', { name: dispatch.id, run, stat: true }).catch(() => undefined);
        found.change = diff && (escapeBlock(diff.patch.trim().split('\n').at(-1)?.trim() ?? '') || 'no change');
      }
    } catch (error) {
      found.output = describeError(error);
    }
    return found;
  }
}
