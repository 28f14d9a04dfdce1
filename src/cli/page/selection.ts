import { type Item, keyOf } from './items.ts';

/** Which line is selected, and which are in sight. It keeps to its line while those round it come and go. */
export class Selection {
  item: Item | undefined;
  #items: Item[] = [];
  #top = 0;
  /** Until the person moves it, it goes to the first need that comes. */
  #isChosen = false;

  /** If the selected need goes, a worker or task is preferred to another need, which the next key was not meant for. */
  update(items: Item[], isInUse: boolean): void {
    const before = this.item;
    const at = before ? this.#items.indexOf(before) : 0;
    const isFirstNeed = items[0]?.need && !this.#items[0]?.need && !this.#isChosen && !isInUse;
    const same = items.find(({ key }) => key === before?.key);
    const itsWorker = items.find(({ key }) => before && key === keyOf(before.run, before.name));
    const nearest = items.slice(Math.min(at, items.length - 1)).find(({ need }) => !need);
    this.item = isFirstNeed ? items[0] : (same ?? itsWorker ?? nearest ?? items[0]);
    this.#items = items;
  }

  choose(item: Item): void {
    this.item = item;
  }

  move(lines: number): void {
    const at = this.item ? this.#items.indexOf(this.item) : 0;
    this.item = this.#items[Math.max(0, Math.min(at + lines, this.#items.length - 1))];
    this.#isChosen = true;
  }

  toNextNeed(): void {
    const next = this.#items[this.#items.indexOf(this.item as Item) + 1];
    this.item = [next, this.#items[0]].find((item) => item?.need) ?? this.item;
  }

  /** The lines in sight, and where they stand among all. */
  window(size: number): { items: Item[]; place: string } {
    const [at, count] = [this.#items.indexOf(this.item as Item), this.#items.length];
    this.#top = Math.max(0, Math.min(this.#top, at, count - size), at - size + 1);
    return { items: this.#items.slice(this.#top, this.#top + size), place: count > size ? `${at + 1} of ${count}` : '' };
  }
}
