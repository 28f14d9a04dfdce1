import { type Item, keyOf } from './items.ts';

/** Which line is selected, and which lines are visible. The selection stays on its line while others come and go. */
export class Selection {
  item: Item | undefined;
  #items: Item[] = [];
  #top = 0;
  /** Whether the person has moved the selection. Until then, it jumps to the first need that appears. */
  #wasMoved = false;

  /** If the selected need disappears, a worker or task is selected and not another need, which the next key was not meant for. */
  update(items: Item[], isInUse: boolean): void {
    const before = this.item;
    const at = before ? this.#items.indexOf(before) : 0;
    const isFirstNeed = items[0]?.need && !this.#items[0]?.need && !this.#wasMoved && !isInUse;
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
    this.#wasMoved = true;
  }

  toNextNeed(): void {
    const next = this.#items[this.#items.indexOf(this.item as Item) + 1];
    this.item = [next, this.#items[0]].find((item) => item?.need) ?? this.item;
  }

  /** The visible lines, and the selection's position, such as "3 of 40". */
  window(size: number): { items: Item[]; place: string } {
    const [at, count] = [this.#items.indexOf(this.item as Item), this.#items.length];
    this.#top = Math.max(0, Math.min(this.#top, at, count - size), at - size + 1);
    return { items: this.#items.slice(this.#top, this.#top + size), place: count > size ? `${at + 1} of ${count}` : '' };
  }
}
