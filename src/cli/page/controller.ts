// The page's state, and what each key does to it. It knows no terminal: it is given keys, and asked for frames.

import type { Key } from 'node:readline';
import { escapeTexts } from '../../text/escape.ts';
import type { Invocation } from '../invocation.ts';
import type { Layout } from '../render/status.ts';
import type { Colour } from '../render/style.ts';
import { ACTIONS, ANSWER, type PageUi, refusalOf } from './actions.ts';
import { confirmation, type Dialog, isEnter, messageDialog, prompt } from './dialog.ts';
import { describeError, type Feed } from './feed.ts';
import { Inspector } from './inspector.ts';
import { type Item, itemsOf } from './items.ts';
import { Notices } from './notices.ts';
import { Pager } from './pager.ts';
import { detail, fitted, heading, keys, list } from './panels.ts';
import { Selection } from './selection.ts';
import type { Frame } from './view.ts';

export interface ScreenControls {
  redraw(): void;
  quit(): void;
  handOver: PageUi['handOver'];
}

const SIDE_BY_SIDE_COLUMNS = 140;
/** The list's minimum share of the height when the details are below it. The list also gets what the details leave empty. */
const LIST_SHARE = 0.6;
const ALL_LINES = Number.MAX_SAFE_INTEGER / 2;

export class Controller {
  readonly #feed: Feed;
  readonly #layout: Layout;
  readonly #screen: ScreenControls;
  readonly #inspector: Inspector;
  readonly #ui: PageUi;
  readonly #selection = new Selection();
  #items: { needs: Item[]; members: Item[] } = { needs: [], members: [] };
  #dialog: (Dialog & { settle(answer: string | null): void }) | undefined;
  #pager: Pager | undefined;
  readonly #notices = new Notices();
  /** The keys of the lines that the person has hidden. They stay hidden until the page is closed. */
  readonly #hidden = new Set<string>();
  /** A text whose call failed, to be offered again under the same label. */
  #unsent: { label: string; text: string | undefined } | undefined;
  /** Keys that were typed before a dialog opened. They are replayed into that dialog. */
  #typedAhead: (Key | string)[] | undefined;
  #pageLines = 1;

  constructor(args: Invocation, feed: Feed, layout: Layout, screen: ScreenControls) {
    this.#feed = feed;
    this.#layout = layout;
    this.#screen = screen;
    this.#inspector = new Inspector(args, screen.redraw);
    this.#ui = {
      call: (method, params) => args.call(method, params),
      ask: async (label, { text, mayBeEmpty = false } = {}) => {
        const given = await this.#open(
          prompt(label, text ?? (this.#unsent?.label === label ? this.#unsent.text : ''), mayBeEmpty),
        );
        this.#unsent = { label, text: given };
        return given;
      },
      confirm: async (question) => (await this.#open(confirmation(question))) !== undefined,
      show: (title, text) => {
        this.#pager = new Pager(title, text);
      },
      follow: (item) => {
        this.#selection.choose(item);
        this.#pager = new Pager(`output of ${item.name}`, undefined);
        this.update();
      },
      hide: ({ key }) => {
        this.#hidden.add(key);
        this.update();
      },
      handOver: screen.handOver,
      showResult: (result, render) => {
        const shown = escapeTexts(result);
        this.#unsent = undefined;
        const { warning } = shown as { warning?: string };
        this.notify([render(shown), warning].filter(Boolean).join('. '), warning ? 'yellow' : undefined);
      },
    };
    this.update();
  }

  /** Rebuilds the lines, after the fleet has changed or time has passed. */
  update(): void {
    const { needs, members } = itemsOf(this.#feed.fleet, this.#layout);
    this.#items = { needs: needs.filter(({ key }) => !this.#hidden.has(key)), members };
    this.#selection.update([...this.#items.needs, ...this.#items.members], Boolean(this.#dialog ?? this.#pager));
    this.#inspector.select(this.#selection.item);
  }

  notify(text: string, colour?: Colour): void {
    this.#notices.set(text, colour);
    this.#screen.redraw();
  }

  /** A string is pasted text, which is never taken for keys. */
  press(key: Key | string): void {
    if (this.#typedAhead) this.#typedAhead.push(key);
    else if (this.#dialog) this.#pressInDialog(key);
    else if (typeof key !== 'string') this.#pressOnPage(key);
    this.#screen.redraw();
  }

  frame(width: number, height: number): Frame {
    const { status } = this.#feed.fleet;
    const { item } = this.#selection;
    const footer = [...this.#notices.render(this.#feed, item, width), ...this.#keyLines(width)];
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
    const listHeight = isBeside ? room : Math.min(needs.length + members.length + 1, this.#roomForList(room, width));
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

  #roomForList(room: number, width: number): number {
    const share = Math.max(2, Math.floor(room * LIST_SHARE));
    const { length } = detail(this.#selection.item, this.#inspector.details, room - share - 1, width);
    return Math.max(share, room - length - 1);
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
      this.#replayKeys();
    });
    // Some calls address the worker by name, and would reach the new one if the name changed hands during the dialog.
    if (answer !== null && this.#items.members.some((item) => item.worker?.id === worker?.id && item.isFormer))
      throw new Error(`The name ${worker?.name} has passed to a new worker meanwhile, so nothing was done.`);
    this.notify(answer === null ? '' : 'Working on it…', 'dim');
    return answer ?? undefined;
  }

  #replayKeys(): void {
    const keys = this.#typedAhead ?? [];
    this.#typedAhead = undefined;
    for (const key of keys) this.press(key);
    this.#screen.redraw();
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
      end: ALL_LINES,
      home: -ALL_LINES,
    };
    const pressed = isEnter(key) ? 'Enter' : /^\P{Cc}$/u.test(sequence) ? sequence : name;
    const step = steps[pressed];
    this.#notices.set('');
    if (sequence === '\x03' || (pressed === 'q' && !this.#pager)) this.#screen.quit();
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
      // The person may already be typing the text, so a dialog swallows it. Otherwise its letters would act as keys.
      if (action.takesText && item && status.yours.includes(item.run)) this.#open(messageDialog(refusal));
      else this.notify(refusal, 'yellow');
      return;
    }
    // An option's dialog opens only once its whole text has been fetched.
    if (isOption) this.#typedAhead = [];
    action
      .run(item as Item, this.#ui, status, pressed)
      .catch((error) => this.notify(describeError(error), 'red'))
      .finally(() => {
        if (isOption) this.#typedAhead = undefined;
        this.#screen.redraw();
      });
  }
}
