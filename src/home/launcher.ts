// Hooks and workers run saidso through a launcher script. Node's own path may change at its next upgrade, and the `node` on a
// worker's PATH may be a project's shim for another version. The script tries the Node and the installation that wrote it, then
// the symlinks on the PATH that led to them, then any others.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { quote } from '../../protocol/commands.ts';
import { replaceFile } from './files.ts';
import type { Environment, Home } from './paths.ts';
import { findPrograms, ownProgram } from './programs.ts';

const MARK = '# Written by saidso, which keeps it up to date.';

/** The entries on the PATH that resolve to `file`. Such symlinks survive an upgrade that moves the file. */
function linksTo(file: string, name: string, env: Environment): string[] {
  return findPrograms(name, env.PATH, '/').filter((link) => realpathSync.native(link) === realpathSync.native(file));
}

function shellWords(list: string[]): string {
  return [...new Set(list)].map(quote).join(' ');
}

/** `preferred` is another launcher, which this script defers to whenever that file exists. */
export function launcherText(env: Environment, preferred?: string): string {
  const [node, ...flags] = ownProgram('saidso');
  const script = flags.pop() as string;
  return `#!/bin/sh
${MARK}
${preferred ? `[ ! -f ${quote(preferred)} ] || . ${quote(preferred)}\n` : ''}run_with() {
  node=$1
  shift
  for script in ${shellWords([...linksTo(script, 'saidso', env), script])}; do
    [ -x "$node" ] && [ -f "$script" ] && exec ${['"$node"', ...flags.map(quote)].join(' ')} "$script" "$@"
  done
}
for each in ${shellWords([node, ...linksTo(node, 'node', env)])}; do run_with "$each" "$@"; done
run_with "$(command -v node)" "$@"

# This installation is gone. Take another, but no other home's copy of this script.
IFS=:
for folder in $PATH; do
  [ -f "$folder/saidso" ] && [ -x "$folder/saidso" ] || continue
  { read -r line; read -r line; } < "$folder/saidso"
  [ "$line" = ${quote(MARK)} ] || exec "$folder/saidso" "$@"
done
echo 'saidso, or Node, is no longer installed. Install it, then run: saidso daemon restart' >&2
# An agent takes a hook's failure for a denial.
case $1 in hook | wake) exit 0 ;; *) exit 127 ;; esac
`;
}

/** Points the home's launcher at this installation. */
export function writeLauncher(home: Home, env: Environment): void {
  const text = launcherText(env);
  if (!existsSync(home.launcher) || readFileSync(home.launcher, 'utf8') !== text) replaceFile(home.launcher, text, 0o700);
}
