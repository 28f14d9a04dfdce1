import { expect } from 'vitest';
import { quote } from '../../src/text/quote.ts';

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
      await expect.poll(page.screen).toMatch(pattern);
      return page.screen().split('\n');
    },
    async select(name) {
      page.keys('End');
      const isAt = () => new RegExp(`^> ${name}\\b`, 'm').test(page.screen());
      await page.shows(/^> [^!]/m);
      while (!isAt()) {
        const before = /^>.{12}/m.exec(page.screen())[0];
        page.keys('Up');
        await expect.poll(() => /^>.{12}/m.exec(page.screen())?.[0]).not.toBe(before);
      }
    },
  };
  const join = isReader ? '' : 'saidso run join run-1 && ';
  page.type(`${join}${prefix}saidso status --watch ${flags.map(quote).join(' ')}; echo "left with $?"`);
  await page.shows(/q quit/);
  return page;
}
