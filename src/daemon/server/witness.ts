// In a container, leaves proof that its PID namespace lives. Without it, a sandbox inside the container could not be told from
// the same container after a restart, and only one of the two may start a daemon.

import { spawn } from 'node:child_process';
import { openSync, rmSync } from 'node:fs';
import type { Home } from '../../home/paths.ts';
import { makePipe } from '../../identity/libc.ts';

// This script holds the pipe open until the kernel ends it with the namespace. bubblewrap and firejail wait for their last
// process, so under them it exits once it is the only one left.
const KEEPER = `read -r init < /proc/1/comm
while [ -p "$1" ]; do
  case $init in
    bwrap | firejail) set -- "$1" /proc/[0-9]*; [ $# -gt 3 ] || exit; sleep 0.5 ;;
    *) sleep 10 ;;
  esac
done`;

export function leaveWitness(home: Home): void {
  rmSync(home.witness, { force: true });
  makePipe(home.witness);
  // It stays open here too, in case somebody kills the keeper.
  const pipe = openSync(home.witness, 'r+');
  const options = { detached: true, cwd: '/', env: { PATH: process.env.PATH } };
  spawn('/bin/sh', ['-c', KEEPER, 'saidso-witness', home.witness], { ...options, stdio: [pipe, 'ignore', 'ignore'] })
    .on('error', () => {})
    .unref();
}
