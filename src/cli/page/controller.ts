// The page's state, and what each key does to it. It knows no terminal: it is given keys, and asked for frames.

import type { Key } from 'node:readline';
import { harmless } from '../../text/escape.ts';
import type { Invocation } from '../invocation.ts';
import type { Layout } from '../render/status.ts';
import { type Colour, oneLine, paint } from '../render/style.ts';
import { ACTIONS, ANSWER, type Desk, refusalOf } from './actions.ts';
import { confirmation, type Dialog, isEnter, prompt } from './dialog.ts';
import { describeError, type Feed } from './feed.ts';
import { Inspector } from './inspector.ts';
import { type Item, itemsOf } from './items.ts';
import { Pager } from './pager.ts';
import { detail, fitted, heading, keys, list, wrapped } from './panels.ts';
import { Selection } from './selection.ts';
import type { Frame } from './view.ts';

export interface Host {
  redraw(): void;
  quit(): void;
  handOver(command: string[]): void;
}

const SIDE_BY_SIDE_COLUMNS = 140;
const NOTICE_LINES = 3;
const FAR = Number.MAX_SAFE_INTEGER / 2;

export class Controller {
  readonly #feed: Feed;
  readonly #layout: Layout;
  readonly #host: Host;
  readonly #inspector: Inspector;
  readonly #desk: Desk;
  readonly #selection = new Selection();
  #items: { needs: Item[]; members: Item[] } = { needs: [], members: [] };
  #dialog: (Dialog & { settle(answer: string | null): void }) | undefined;
  #pager: Pager | undefined;
  #notice: { text: string; colour?: Colour } | undefined;
  /** Keys that are typed ahead of a dialog belong to it. */
  #typedAhead: (Key | string)[] | undefined;
  #pageLines = 1;

  constructor(args: Invocation, feed: Feed, layout: Layout, host: Host) {
    this.#feed = feed;
    this.#layout = layout;
    this.#host = host;
    this.#inspector = new Inspector(args, host.redraw);
    this.#desk = {
      call: (method, params) => args.call(method, params),
      ask: (label, { text, mayBeEmpty = false } = {}) => this.#open(prompt(label, text, mayBeEmpty)),
      confirm: async (question) => (await this.#open(confirmation(question))) !== undefined,
      show: (title, text) => {
        this.#pager = new Pager(title, text);
      },
      handOver: host.handOver,
      tell: (result, render) => {
        const shown = harmless(result);
        const { warning } = shown as { warning?: string };
        this.notify([render(shown), warning].filter(Boolean).join('. '), warning ? 'yellow' : undefined);
      },
    };
    this.update();
  }

  /** For when the fleet has changed, or only the time. */
  update(): void {
    this.#items = itemsOf(this.#feed.fleet, this.#layout);
    this.#selection.update([...this.#items.needs, ...this.#items.members], Boolean(this.#dialog ?? this.#pager));
    this.#inspector.select(this.#selection.item);
  }

  notify(text: string, colour?: Colour): void {
    this.#notice = text ? { text, ...(colour && { colour }) } : undefined;
    this.#host.redraw();
  }

  /** A string was pasted, and so is never taken for keys. */
  press(key: Key | string): void {
    if (this.#typedAhead) this.#typedAhead.push(key);
    else if (this.#dialog) this.#pressInDialog(key);
    else if (typeof key !== 'string') this.#pressOnPage(key);
    this.#host.redraw();
  }

  frame(width: number, height: number): Frame {
    const { status } = this.#feed.fleet;
    const { item } = this.#selection;
    const footer = [...this.#noticeLines(width), ...this.#keyLines(width)];
    // The heading and the rule above the footer take a line each.
    const room = Math.max(1, height - footer.length - 2);
    if (this.#pager) {
      this.#pageLines = room;
      const { heading: title, lines } = this.#pager.render(this.#inspector.details.output ?? '', room, width);
      return { width, height, heading: title, list: lines, footer };
    }
    const { needs, members } = this.#items;
    const isBeside = width >= SIDE_BY_SIDE_COLUMNS;
    const listWidth = isBeside ? Math.floor(width / 2) : width;
    const listHeight = isBeside ? room : Math.min(needs.length + members.length + 1, Math.max(2, Math.floor(room * 0.5)));
    this.#pageLines = Math.max(1, listHeight - 1);
    const { items, place } = this.#selection.window(this.#pageLines);
    const [detailHeight, detailWidth] = isBeside ? [room, width - listWidth - 3] : [room - listHeight - 1, width];
    return {
      width,
      height,
      heading: heading(status, needs, members, width - place.length - 1),
      place,
      list: list(items, item, status, listWidth),
      detail: {
        lines: detail(item, this.#inspector.details, detailHeight, detailWidth),
        isBeside,
        from: isBeside ? listWidth + 1 : listHeight,
      },
      footer,
    };
  }

  #noticeLines(width: number): string[] {
    const { trouble, fleet } = this.#feed;
    const { yours, joins, warning } = fleet.status;
    const run = this.#selection.item?.run;
    const isReader = run !== undefined && !yours.includes(run) && !this.#pager;
    const offer = joins.some((each) => each.run === run) ? ' Press J to join it, and steer it from here.' : '';
    const standing = trouble ? `Out of date: ${trouble}` : (warning ?? (isReader ? `You only read this run.${offer}` : ''));
    const { text, colour } = (!trouble && this.#notice) || { text: standing, colour: 'yellow' as const };
    return text === ''
      ? []
      : wrapped(oneLine(text.slice(0, 1000)), width)
          .slice(0, NOTICE_LINES)
          .map((line) => paint(colour, line));
  }

  #keyLines(width: number): string[] {
    if (this.#dialog) return this.#dialog.render(width);
    if (this.#pager) return [fitted('↑↓ scroll  Space next page  b back  q return', width)];
    return keys(this.#selection.item, this.#feed.fleet.status, width);
  }

  async #open(dialog: Dialog): Promise<string | undefined> {
    const worker = this.#selection.item?.worker;
    const answer = await new Promise<string | null>((settle) => {
      this.#dialog = { ...dialog, settle };
      this.#releaseKeys();
    });
    // Some calls go by the name.
    if (answer !== null && this.#items.members.some((item) => item.worker?.id === worker?.id && item.isFormer))
      throw new Error(`The name ${worker?.name} has passed to a new worker meanwhile, so nothing was done.`);
    this.notify(answer === null ? '' : 'Working on it…', 'dim');
    return answer ?? undefined;
  }

  #releaseKeys(): void {
    const keys = this.#typedAhead ?? [];
    this.#typedAhead = undefined;
    for (const key of keys) this.press(key);
    this.#host.redraw();
  }

  #pressInDialog(key: Key | string): void {
    const answer = this.#dialog?.press(key);
    if (answer === undefined) return;
    this.#dialog?.settle(answer);
    this.#dialog = undefined;
  }

  #pressOnPage(key: Key): void {
    const { name = '', sequence = '' } = key;
    const page = this.#pageLines;
    const steps: Record<string, number> = {
      down: 1,
      j: 1,
      up: -1,
      k: -1,
      pagedown: page,
      ' ': page,
      pageup: -page,
      b: -page,
      end: FAR,
      home: -FAR,
    };
    const pressed = isEnter(key) ? 'Enter' : /^\P{Cc}$/u.test(sequence) ? sequence : name;
    const step = steps[pressed];
    this.#notice = undefined;
    if (sequence === '\x03' || (pressed === 'q' && !this.#pager)) this.#host.quit();
    else if (this.#pager && step) this.#pager.scroll(step);
    else if (this.#pager) this.#pager = ['q', 'escape', 'Enter'].includes(pressed) ? undefined : this.#pager;
    else if (step) this.#selection.move(step);
    else if (pressed === 'tab') this.#selection.toNextNeed();
    else if (pressed === 'Enter' || pressed === sequence) this.#act(pressed);
    this.#inspector.select(this.#selection.item);
  }

  #act(pressed: string): void {
    const isOption = /^[1-9]$/.test(pressed);
    const action = isOption ? ANSWER : ACTIONS.find(({ key }) => key === pressed);
    if (!action) return;
    const [{ item }, { status }] = [this.#selection, this.#feed.fleet];
    const refusal = refusalOf(action, item, status);
    if (refusal) {
      this.notify(refusal, 'yellow');
      return;
    }
    // An option's dialog opens only once its whole text has been fetched.
    if (isOption) this.#typedAhead = [];
    action
      .run(item as Item, this.#desk, status, pressed)
      .catch((error) => this.notify(describeError(error), 'red'))
      .finally(() => {
        if (isOption) this.#typedAhead = undefined;
        this.#host.redraw();
      });
  }
}
