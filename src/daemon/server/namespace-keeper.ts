// In a container, keeps a pipe in the home open for as long as the PID namespace lives. One namespace cannot otherwise see
// whether another lives, so a sandbox inside the container, which must not start a daemon, would look like a restarted container.

import { spawn } from 'node:child_process';
import { openSync, rmSync } from 'node:fs';
import type { Home } from '../../home/paths.ts';
import { makeNamedPipe } from '../../identity/libc.ts';

// Holds the pipe open until the namespace ends or the pipe is removed. bubblewrap and firejail wait for their last process, so
// under them the script exits once it is the only one left.
const KEEPER = `read -r init < /proc/1/comm
while [ -p "$1" ]; do
  case $init in
    bwrap | firejail) set -- "$1" /proc/[0-9]*; [ $# -gt 3 ] || exit; sleep 0.5 ;;
    *) sleep 10 ;;
  esac
done`;

export function startNamespaceKeeper(home: Home): void {
  rmSync(home.witness, { force: true });
  makeNamedPipe(home.witness);
  // The daemon keeps the pipe open too, in case the script is killed.
  const pipe = openSync(home.witness, 'r+');
  const options = { detached: true, cwd: '/', env: { PATH: process.env.PATH } };
  spawn('/bin/sh', ['-c', KEEPER, 'saidso-witness', home.witness], { ...options, stdio: [pipe, 'ignore', 'ignore'] })
    .on('error', () => {})
    .unref();
}
