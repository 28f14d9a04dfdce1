import { expect } from 'vitest';
import { quote } from '../../../protocol/commands.ts';

/** `status --watch` at a shell prompt, in a tmux pane of its own. It has joined the run unless `isReader`. */
export async function openPage(world, { width = 80, height = 24, flags = [], prefix = '', isReader = false } = {}) {
  const pane = world.shell('-x', width, '-y', height);
  const page = {
    pane,
    screen: () => world.screen(pane),
    keys: (...keys) => world.tmux('send-keys', '-t', pane, ...keys),
    /** Types a line, and submits it. */
    type: (text) => world.type(pane, text),
    format: (format) => world.tmux('display', '-p', '-t', pane, format),
    async shows(pattern) {
      // A second look could fall in the middle of a redraw.
      const looks = [];
      await expect.poll(() => looks[looks.push(page.screen()) - 1]).toMatch(pattern);
      return looks.at(-1).split('\n');
    },
    /** Presses only keys that move the selection, and waits for each, so that none is still on its way afterwards. */
    async select(name) {
      const row = new RegExp(`^[> ] ${name}\\b`, 'm');
      const selected = (lines) => lines.findIndex((line) => line.startsWith('>'));
      for (;;) {
        const lines = await page.shows(row);
        const [from, to] = [selected(lines), lines.findIndex((line) => row.test(line))];
        if (from < 0) continue;
        if (from === to) return;
        page.keys(from < to ? 'Down' : 'Up');
        await expect.poll(() => selected(page.screen().split('\n'))).not.toBeOneOf([from, -1]);
      }
    },
  };
  const join = isReader ? '' : 'saidso run join run-1 && ';
  page.type(`${join}${prefix}saidso status --watch ${flags.map(quote).join(' ')}; echo "left with $?"`);
  await page.shows(/q quit/);
  return page;
}
