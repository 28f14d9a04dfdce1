import type { Key } from 'node:readline';
import { paint } from '../render/style.ts';
import { clip } from '../render/table.ts';
import { Editor } from './editor.ts';
import { fitted, wrapped } from './panels.ts';

const YES_HINT = 'Type y and Enter for yes: ';
const HINT = 'Enter sends, Esc cancels';

/** A question at the foot of the page. */
export interface Dialog {
  /** Returns the answer, null if the dialog is cancelled, or undefined while it stays open. A string is pasted text. */
  press(key: Key | string): string | null | undefined;
  render(width: number): string[];
}

function isEscape({ name, sequence }: Key): boolean {
  return name === 'escape' || sequence === '\x03';
}

export function isEnter({ name }: Key): boolean {
  return name === 'return' || name === 'enter';
}

/** Yes is y and then Enter, because a lone y could be part of a word that was typed by mistake. */
export function confirmation(question: string): Dialog {
  const editor = new Editor();
  return {
    press(key) {
      if (typeof key === 'string' || isEscape(key)) return null;
      if (isEnter(key)) return /^y(es)?$/i.test(editor.text) ? 'y' : null;
      editor.press(key);
      return undefined;
    },
    render: (width) => [
      ...wrapped(question, width).map((line) => paint('bold', line)),
      clip(`${YES_HINT}${editor.render(width - YES_HINT.length)}`, width),
    ],
  };
}

/** A message that swallows every key until Enter or Esc. */
export function messageDialog(text: string): Dialog {
  return {
    press: (key) => (typeof key !== 'string' && (isEnter(key) || isEscape(key)) ? null : undefined),
    render: (width) => [fitted(text, width, 'yellow'), fitted('Press Enter or Esc.', width)],
  };
}

export function prompt(label: string, text: string | undefined, mayBeEmpty: boolean): Dialog {
  const editor = new Editor(text);
  return {
    press(key) {
      if (typeof key === 'string') editor.insert(key);
      else if (isEscape(key)) return null;
      else if (!isEnter(key)) editor.press(key);
      else if (editor.text.trim() !== '') return editor.text;
      else if (mayBeEmpty) return '';
      return undefined;
    },
    render: (width) => [
      `${fitted(`${label}:`, width - HINT.length - 1, 'bold')} ${paint('dim', HINT)}`,
      clip(editor.render(width), width),
    ],
  };
}
