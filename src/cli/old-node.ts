// In a project that pins an older Node, a version manager's shim runs saidso with that one. This file must load there.
import { existsSync } from 'node:fs';
import { homeIn, isHook } from './words.ts';

export function isNodeTooOld(): boolean {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  return major < 20 || major === 21 || (major === 20 && minor < 19);
}

/** Runs the command again through the home's launcher, which knows the daemon's Node. Returns the exit status. */
export function runWithLauncher(argv: string[]): number {
  const { SAIDSO_HOME, HOME, SAIDSO_RELAUNCHED } = process.env;
  const home = homeIn(argv) || SAIDSO_HOME || `${HOME}/.saidso`;
  const launcher = `${home}/bin/saidso`;
  if (existsSync(launcher) && SAIDSO_RELAUNCHED !== String(process.ppid)) {
    const env = { ...process.env, SAIDSO_RELAUNCHED: String(process.pid) };
    return require('node:child_process').spawnSync(launcher, argv, { env, stdio: 'inherit' }).status ?? 1;
  }
  console.error(`unsupported_system: saidso needs Node 20.19, or 22 or later, and this is ${process.version}.`);
  console.error('next: Run any saidso command with a newer Node. After that it works under this one too.');
  return isHook(argv) ? 0 : 1;
}
