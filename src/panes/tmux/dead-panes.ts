// Keeps a pane open after its root exits, so that its exit status and last output can be read.

import { setTimeout as sleep } from 'node:timers/promises';
import { quote } from '../../../protocol/commands.ts';
import { messageOf } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Exit } from '../../../protocol/objects.ts';
import type { Kernel } from '../../identity/kernel.ts';
import { sendSignal, signalName } from '../../identity/signals.ts';
import { logWriterCommand } from '../../process/log-file.ts';
import { lastLines } from '../../process/plain-text.ts';
import type { Pane } from '../terminal.ts';
import { type TmuxPane, type TmuxServer, tmux } from './commands.ts';
import { reachServer } from './servers.ts';

const TRIES = 20;
const POLL_MS = 15;
/** A line that wraps takes several rows. */
const ROWS_PER_LINE = 4;
const MAX_ROWS = 20_000;

/**
 * Turns on remain-on-exit, and copies the output to a log in case the pane or its server is killed before the pane is read. A
 * pane that the user already pipes somewhere gets no log. Before tmux 3.0 there are no pane options, so the pane closes with its
 * root.
 */
export async function keepAfterExit(server: TmuxServer, { id, isPiped }: TmuxPane, logFile: string): Promise<void> {
  // This command is expanded as a tmux format, then by strftime, and then by a shell.
  const writer = `cd / && exec ${logWriterCommand(logFile).map(quote).join(' ')} > /dev/null`.replace(/[#%]/g, '$&$&');
  const pipe = isPiped ? [] : [['pipe-pane', '-t', id, writer]];
  await tmux(server, ...pipe, ['set-option', '-p', '-t', id, 'remain-on-exit', 'on']).catch(() => {});
}

/**
 * Unsets remain-on-exit. With `force`, closes the pane. Without, closes the pane only if it is dead and the user's own settings
 * would not keep it. A respawned pane is never closed.
 */
export async function dismissPane(kernel: Kernel, { id, rootPid, serverPid }: Pane, force: boolean): Promise<void> {
  const reached = kernel.listeningSockets(serverPid).length > 0 ? await reachServer(kernel, serverPid) : undefined;
  if (!id || !reached?.panes.some((pane) => pane.id === id)) return;
  const shouldClose = force ? '1' : '#{&&:#{pane_dead},#{==:#{remain-on-exit},off}}';
  // The server evaluates the condition and closes the pane atomically, so a respawn cannot race with the close.
  const close = ['if-shell', '-F', '-t', id, `#{&&:#{==:#{pane_pid},${rootPid}},${shouldClose}}`, `kill-pane -t ${id}`];
  await tmux(reached.server, ['set-option', '-pu', '-t', id, 'remain-on-exit']).catch(() => {});
  await tmux(reached.server, close).catch((error) => {
    if (!/can't find pane|no server running|server exited|lost server/.test(messageOf(error))) throw error;
  });
}

/** Waits until tmux marks the pane dead, which means that all the root's output has been read. tmux reports signals from 3.3. */
export async function awaitDeadPane(server: TmuxServer, pane: string, serverPid: number): Promise<Exit | null> {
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
    // A tmux built with utempter can miss SIGCHLD, and then never reaps the root.
    if (dead === '1') sendSignal(serverPid, 'SIGCHLD');
    await sleep(POLL_MS);
  }
  return null;
}

export async function readPane(server: TmuxServer, pane: string, count: number): Promise<string> {
  const rows = Math.min(count * ROWS_PER_LINE, MAX_ROWS);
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
