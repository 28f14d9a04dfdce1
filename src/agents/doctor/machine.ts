// Checks that need no daemon.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { quote } from '../../../protocol/commands.ts';
import type { SaidsoError } from '../../../protocol/errors.ts';
import { isInOtherNamespace } from '../../home/host-record.ts';
import { checkOwnership } from '../../home/ownership.ts';
import type { Environment, Home } from '../../home/paths.ts';
import { findProgram } from '../../home/programs.ts';
import { type Check, failed, passed, warned } from './check.ts';

const USE_MCP =
  "Leave the sandbox on, and use saidso's MCP tools, which run outside it: `saidso start --agent` or `saidso setup AGENT`.";

export function checkPermissions(home: Home): Check[] {
  checkOwnership(home);
  const wanted = [
    ['home', home.directory, 0o700],
    ['socket', home.socket, 0o600],
  ] as const;
  return wanted.flatMap(([name, path, mode]) => {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return [];
    const detail = `${path} has mode ${(stats.mode & 0o777).toString(8).padStart(4, '0')}.`;
    if (name === 'socket' && !stats.isSocket())
      return failed(name, `${path} is not a socket.`, `Move it away: mv ${quote(path)} ${quote(`${path}.old`)}`);
    return (stats.mode & 0o777) === mode
      ? passed(name, detail)
      : failed(name, detail, `chmod ${mode.toString(8)} ${quote(path)}`);
  });
}

export function checkSandbox(home: Home, env: Environment, failure: SaidsoError | undefined): Check {
  if (failure?.code === 'denied' && failure.details?.systemCode)
    return failed('sandbox', `The socket was denied to this command. A daemon may well be running.`, USE_MCP);
  if (isInOtherNamespace(home))
    return (failure ? failed : warned)('sandbox', "This command is outside the daemon's PID namespace.", USE_MCP);
  if (env.CODEX_SANDBOX_NETWORK_DISABLED)
    return warned('sandbox', "This is Codex's sandbox, which can deny Unix sockets.", USE_MCP);
  return passed('sandbox', 'No sandbox blocked this command.');
}

export function checkTmux(env: Environment): Check {
  const program = findProgram('tmux', env.PATH, '/');
  const fix = 'Install tmux 3.0 or later, or start workers with --background.';
  if (!program) return warned('tmux', 'tmux is not on the PATH, so no worker can get a window.', fix);
  const { stdout, status } = spawnSync(program, ['-V'], { encoding: 'utf8', timeout: 5000 });
  if (status !== 0) return warned('tmux', `${program} does not run.`, fix);
  return /^tmux [012]\./.test(stdout) ? warned('tmux', `${stdout.trim()} is too old.`, fix) : passed('tmux', `${stdout.trim()}.`);
}
