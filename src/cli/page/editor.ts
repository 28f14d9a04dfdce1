// One line of input.

import type { Key } from 'node:readline';
import stringWidth from 'string-width';
import { escapeLine } from '../../text/escape.ts';
import { paint } from '../render/style.ts';

const SEGMENTER = new Intl.Segmenter();

function characters(text: string): string[] {
  return Array.from(SEGMENTER.segment(text), ({ segment }) => segment);
}

function lastCharacter(text: string): string {
  return SEGMENTER.segment(text).containing(text.length - 1)?.segment ?? '';
}

export class Editor {
  #before: string;
  #after = '';

  constructor(text = '') {
    this.#before = text;
  }

  get text(): string {
    return this.#before + this.#after;
  }

  insert(text: string): void {
    this.#before += text;
  }

  press({ name, ctrl, meta, sequence = '' }: Key): void {
    const [before, after] = [this.#before, this.#after];
    const [last, first] = [lastCharacter(before), SEGMENTER.segment(after).containing(0)?.segment ?? ''];
    const withoutLast = before.slice(0, before.length - last.length);
    const edits: Record<string, [string, string]> = {
      backspace: [withoutLast, after],
      delete: [before, after.slice(first.length)],
      left: [withoutLast, last + after],
      right: [before + first, after.slice(first.length)],
      home: ['', before + after],
      '^a': ['', before + after],
      end: [before + after, ''],
      '^e': [before + after, ''],
      '^u': ['', after],
      '^k': [before, ''],
      '^w': [before.slice(0, before.trimEnd().lastIndexOf(' ') + 1), after],
    };
    const typed = ctrl || meta || /\p{Cc}/u.test(sequence) ? '' : sequence;
    [this.#before, this.#after] = edits[`${ctrl ? '^' : ''}${name}`] ?? [before + typed, after];
  }

  /** Renders as much of the line as fits, keeping the cursor visible. */
  render(width: number): string {
    const before = characters(escapeLine(this.#before.slice(-4 * width).toWellFormed()));
    const [cursor = ' ', ...after] = characters(escapeLine(this.#after.slice(0, 4 * width).toWellFormed()));
    let room = width - 2;
    const start = before.findLastIndex((character) => {
      room -= stringWidth(character);
      return room < 0;
    });
    const marked = paint('inverse', cursor);
    return `${before.slice(start + 1).join('')}${marked === cursor ? `▏${cursor}` : marked}${after.join('')}`;
  }
}
