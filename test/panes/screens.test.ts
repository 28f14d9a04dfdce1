import { expect, test } from 'vitest';
import { awaitsPerson, otherWorkspace, readScreen } from '../../src/panes/screen.ts';
import { cursorAtEnd, linesAfter } from '../../src/panes/screen-cursor.ts';

/** ‸ marks the cursor. */
function screenOf(drawing) {
  const rows = drawing.replace(/\p{Cc}\[[\d;]*m/gu, '').split('\n');
  const row = rows.findIndex((line) => line.includes('‸'));
  return readScreen(drawing.replace('‸', ''), rows[row]?.indexOf('‸') ?? 0, row);
}

test.for([
  ['‸', false],
  ['→ ‸', false],
  ['aider> ‸', false],
  ['│ > ‸      │', false],
  ['› ‸\x1b[2mExplain this codebase\x1b[0m', false],
  ['> ‸\x1b[38;2;0;0;2mType your message\x1b[39m', false],
  ['> an earlier message\nan answer\n‸', false],
  ['────\n❯ \x1b[7mT\x1b[0;2mry this\x1b[0m\n────\n‸', false],
  ['> half a thought‸', true],
  ['> delete these files:‸', true],
  ['> rm *‸', true],
  ['> ‸rm the lot', true],
  ['────\n❯ a draft\n────\n‸', true],
  ['Proceed? [y/N]\n‸', true],
  ['‸❯ \x1b[34mYes, set auto mode\x1b[0m\n  No\nNot answered yet · ↑/↓ to choose', true],
  ['❯ 1. Yes\n  2. No\n‸', true],
])('%j awaits a person: %s', ([drawing, expected]) => {
  expect(awaitsPerson(screenOf(drawing))).toBe(expected);
});

test.for([
  ['/etc is 91% full', undefined],
  ['read /etc/passwd', undefined],
  ['cwd: /usr', undefined],
  ['cwd: /etc\ncwd: /usr/share', undefined],
  ['Working in /etc', '/etc'],
  ['me@host:/etc$ ', '/etc'],
  ['│ /etc │', '/etc'],
  ['cwd: /etc\n/usr/share', '/etc'],
])('for a worker in /usr/share, %j shows the other workspace %s', ([drawing, expected]) => {
  expect(otherWorkspace(screenOf(drawing), '/usr/share')).toBe(expected);
});

test('following goes on where it was when the history is added above the screen', () => {
  const lines = Array.from({ length: 100 }, (_, at) => `line ${at}`);
  expect(linesAfter(lines, cursorAtEnd(lines.slice(70, 98)))).toEqual({ added: ['line 98', 'line 99'], hasGap: false });
});
