import { execFileSync, spawnSync } from 'node:child_process';
import { resolve } from 'node:path';

// The same choice as in src/store/sqlite.ts. Version 12's script downloads a binary if it can, and compiles if not.
const [PACKAGE, BUILD_SCRIPT] =
  Number.parseInt(process.versions.node, 10) >= 22 ? ['better-sqlite3', 'build-release'] : ['better-sqlite3-node20', 'install'];

/** Builds SQLite in this folder's node_modules, unless it loads as it is. */
export function ensureSqliteBinding(folder) {
  const cwd = resolve(folder, 'node_modules', PACKAGE);
  const loads = () => spawnSync(process.execPath, ['-e', "new (require(process.argv[1]))(':memory:')", cwd]).status === 0;
  if (loads()) return;
  console.error('Building SQLite for this Node. That needs python3, make and a C++ compiler, and takes a minute or two.');
  // npm runs a script that is asked for by name, whatever its policy on install scripts.
  execFileSync('npm', ['run', '--global=false', BUILD_SCRIPT], { cwd, stdio: ['ignore', 2, 2] });
  if (!loads())
    throw new Error(`SQLite was built, and does not load on Node ${process.versions.node}. Check npm's nodedir setting.`);
}
