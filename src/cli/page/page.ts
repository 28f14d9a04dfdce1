// `status --watch` on a terminal. It is a bundle of its own, so that no other command loads Ink or React.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Params } from '../../../protocol/methods.ts';
import type { Invocation } from '../invocation.ts';
import { Notifier } from '../notifier.ts';
import type { Layout } from '../render/status.ts';
import { Controller } from './controller.ts';
import { Feed } from './feed.ts';
import { Screen } from './screen.ts';

/**
 * How often an idle page is redrawn to update its ages. The interval is long, because Ink lays out the whole screen each time.
 */
const TICK_MS = 10_000;

async function runInTerminal([program = '', ...words]: string[]): Promise<void> {
  const { TMUX: _outer, ...env } = process.env;
  const child = spawn(program, words, { stdio: ['inherit', 'inherit', 'pipe'], env });
  let stderr = '';
  child.stderr.on('data', (bytes) => (stderr += bytes));
  // Waits for the exit and not for the pipe to close, because an ssh that the command leaves behind can keep it open.
  const [status] = await once(child, 'exit');
  if (status !== 0) throw new Error(`That command failed. ${stderr.trim().slice(0, 300)}`);
}

export async function showPage(args: Invocation, params: Params<'status'>, layout: Layout): Promise<never> {
  const feed = await Feed.open(args, params);
  const controller: Controller = new Controller(args, feed, layout, {
    redraw: () => screen.redraw(),
    quit: () => process.exit(0),
    handOver: (command) => screen.releaseDuring(() => runInTerminal(command)),
  });
  const screen: Screen = new Screen(
    (width, height) => controller.frame(width, height),
    (key) => controller.press(key),
  );
  const update = (): void => {
    controller.update();
    screen.redraw();
  };
  setInterval(update, TICK_MS);
  return feed.follow(new Notifier(args, { ring: () => screen.ring(), warn: (text) => controller.notify(text, 'red') }), update);
}
