// Keeps a pane when its root exits, to read how that ended and what it last said.

import { setTimeout as sleep } from 'node:timers/promises';
import { quote } from '../../../protocol/commands.ts';
import { messageOf } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Exit } from '../../../protocol/objects.ts';
import type { Kernel } from '../../identity/kernel.ts';
import { sendSignal, signalName } from '../../identity/signals.ts';
import { scribeFor } from '../../process/log-file.ts';
import { lastLines } from '../../process/plain-text.ts';
import type { Pane } from '../terminal.ts';
import { type TmuxPane, type TmuxServer, tmux } from './commands.ts';
import { reachServer } from './servers.ts';

const TRIES = 20;
const LOOK_EVERY_MS = 15;
/** A line that wraps takes several rows. */
const ROWS_FOR_A_LINE = 4;
const MOST_ROWS = 20_000;

/**
 * Turns on remain-on-exit, and copies the output to a log in case the pane or its server is killed before it can be read.
 * A pane that the person already pipes somewhere gets no log.
 * Before tmux 3.0 a pane has no options of its own, and goes with its root.
 */
export async function keepAfterExit(server: TmuxServer, { id, isPiped }: TmuxPane, logFile: string): Promise<void> {
  // tmux reads this as a format, then as a time format, and then a shell does.
  const scribe = `cd / && exec ${scribeFor(logFile).map(quote).join(' ')} > /dev/null`.replace(/[#%]/g, '$&$&');
  const pipe = isPiped ? [] : [['pipe-pane', '-t', id, scribe]];
  await tmux(server, ...pipe, ['set-option', '-p', '-t', id, 'remain-on-exit', 'on']).catch(() => {});
}

/**
 * Stops keeping a pane. With `isAtOnce` it is closed; without, only if it is dead and the person's own settings would not keep it.
 * A pane that has another root by now is never closed.
 */
export async function dismissPane(kernel: Kernel, { id, rootPid, serverPid }: Pane, isAtOnce: boolean): Promise<void> {
  const reached = kernel.listeningSockets(serverPid).length > 0 ? await reachServer(kernel, serverPid) : undefined;
  if (!id || !reached?.panes.some((pane) => pane.id === id)) return;
  const isDue = isAtOnce ? '1' : '#{&&:#{pane_dead},#{==:#{remain-on-exit},off}}';
  // Checked inside the server, where no respawn can come in between.
  const close = ['if-shell', '-F', '-t', id, `#{&&:#{==:#{pane_pid},${rootPid}},${isDue}}`, `kill-pane -t ${id}`];
  await tmux(reached.server, ['set-option', '-pu', '-t', id, 'remain-on-exit']).catch(() => {});
  await tmux(reached.server, close).catch((error) => {
    if (!/can't find pane|no server running|server exited|lost server/.test(messageOf(error))) throw error;
  });
}

/** A pane is dead once tmux has read all that its root wrote. tmux names a signal from version 3.3. */
export async function awaitDeath(server: TmuxServer, pane: string, serverPid: number): Promise<Exit | null> {
  for (let tries = 0; tries < TRIES; tries++) {
    const line = await tmux(server, [
      'display-message',
      '-p',
      '-t',
      pane,
      '#{pane_dead}:#{pane_dead_status}:#{pane_dead_signal}',
    ]);
    const [dead, code, signal] = line.trim().split(':');
    if (dead === '1' && code) return { code: Number(code), signal: null };
    if (dead === '1' && signal)
      return { code: null, signal: /^\d/.test(signal) ? signalName(Number(signal)) : `SIG${signal.toUpperCase()}` };
    // A tmux that is built with utempter can miss the signal that would have it reap the root.
    if (dead === '1') sendSignal(serverPid, 'SIGCHLD');
    await sleep(LOOK_EVERY_MS);
  }
  return null;
}

export async function readPane(server: TmuxServer, pane: string, count: number): Promise<string> {
  const rows = Math.min(count * ROWS_FOR_A_LINE, MOST_ROWS);
  const captured = await tmux(
    server,
    ['display-message', '-p', '-t', pane, '#{pane_dead}'],
    ['capture-pane', '-p', '-J', '-S', `-${rows}`, '-t', pane],
  );
  const [dead, ...lines] = captured
    .trimEnd()
    .split('\n')
    .map((line) => line.trimEnd());
  if (dead === '1') lines.push((lines.pop() ?? '').replace(/Pane is dead \([^()]{1,80}\)$/, '').trimEnd());
  return lastLines(lines, count, LIMITS.outputBytes);
}
