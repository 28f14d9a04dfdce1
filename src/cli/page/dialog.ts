import type { Key } from 'node:readline';
import { paint } from '../render/style.ts';
import { clip } from '../render/table.ts';
import { Editor } from './editor.ts';
import { fitted, wrapped } from './panels.ts';

const HINT = 'Enter sends, Esc cancels';

/** A question at the foot of the page. */
export interface Dialog {
  /** Returns the answer once there is one, and null if it is called off. A string was pasted. */
  press(key: Key | string): string | null | undefined;
  render(width: number): string[];
}

export function isEnter({ name }: Key): boolean {
  return name === 'return' || name === 'enter';
}

export function confirmation(question: string): Dialog {
  return {
    press: (key) => (typeof key !== 'string' && key.sequence?.toLowerCase() === 'y' ? 'y' : null),
    render: (width) => [...wrapped(question, width).map((line) => paint('bold', line)), 'y yes  any other key no'],
  };
}

export function prompt(label: string, text: string | undefined, mayBeEmpty: boolean): Dialog {
  const editor = new Editor(text);
  return {
    press(key) {
      if (typeof key === 'string') editor.insert(key);
      else if (key.name === 'escape' || key.sequence === '\x03') return null;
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
