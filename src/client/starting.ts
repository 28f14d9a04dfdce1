// Starts a daemon, detached from the terminal, directory and process tree of the command that needs it.
import { saidso } from '../../protocol/commands.ts';
import { type ErrorData, SaidsoError } from '../../protocol/errors.ts';
import type { Home } from '../home/paths.ts';
import { ownProgram, removedInstallFile } from '../home/programs.ts';

// Longer than it takes to replace a stuck daemon, and to check a large database.
const START_TIMEOUT_MS = 60_000;

function notStarted(why: string): SaidsoError {
  return new SaidsoError('daemon_unavailable', `The daemon did not start: ${why}`, [
    'To see why in the foreground:',
    saidso('serve'),
  ]);
}

/**
 * Resolves to true once the new daemon serves, and to false if another daemon holds the home or the new one was killed.
 * `predecessor` is the pid of the daemon to replace.
 */
export function startDaemon(home: Home, predecessor?: number | 'any', { isUpgrade = false } = {}): Promise<boolean> {
  const { spawn } = process.getBuiltinModule('node:child_process');
  // A client such as the MCP server can outlive its own installation.
  const saidso = removedInstallFile() ? [home.launcher] : ownProgram('saidso');
  const flags = [
    '--started-by',
    String(process.pid),
    ...(predecessor ? ['--replace', String(predecessor)] : []),
    ...(isUpgrade ? ['--upgrade'] : []),
  ];
  // The daemon outlives this command, so it must not inherit the command's pane, worker mark or Node flags.
  const { NODE_OPTIONS: _options, TMUX: _tmux, TMUX_PANE: _pane, SAIDSO_WORKER: _worker, ...env } = process.env;
  // The shell exits at once, which moves the daemon out of this command's process tree, unless a subreaper inherits it.
  const child = spawn('/bin/sh', ['-c', '"$@" &', 'sh', ...saidso, 'serve', '--json', '--home', home.directory, ...flags], {
    detached: true,
    cwd: '/',
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const printed = { stdout: '', stderr: '' };
  let timer: NodeJS.Timeout | undefined;
  return new Promise<boolean>((resolve, reject) => {
    timer = setTimeout(() => reject(notStarted(`it said nothing for ${START_TIMEOUT_MS / 1000} s.`)), START_TIMEOUT_MS);
    child.stderr.on('data', (chunk) => (printed.stderr += chunk));
    child.stdout.on('data', (chunk) => {
      printed.stdout += chunk;
      if (!printed.stdout.endsWith('\n')) return;
      const { error } = JSON.parse(printed.stdout) as { error?: ErrorData };
      if (error && error.code !== 'conflict') reject(SaidsoError.from(error));
      else resolve(!error);
    });
    child.on('error', (error) => reject(notStarted(error.message)));
    child.on('close', () => {
      const failure = /^\w*Error.*/m.exec(printed.stderr)?.[0] ?? printed.stderr.trim().slice(0, 300);
      if (failure) reject(notStarted(failure));
      else resolve(false);
    });
  }).finally(() => {
    clearTimeout(timer);
    child.stdout.destroy();
    child.stderr.destroy();
    child.unref();
  });
}
