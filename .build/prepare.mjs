// npm runs this before it packs, and after it clones a git URL or installs in a checkout.
import { execFileSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { ensureSqliteBinding } from './sqlite-binding.mjs';

const { npm_command: command, npm_config_global: global, npm_config_install_links: installLinks } = process.env;
const isGitClone = /[\\/]_cacache[\\/]tmp[\\/]git-clone/.test(process.cwd());
const run = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 2, 2] });

// npm would link the command to this clone, delete the clone, and exit 0.
if (isGitClone && global === 'true' && installLinks !== 'true') {
  console.error('To install saidso globally from git, add --install-links: npm install -g --install-links GIT_URL');
  process.exit(1);
}

// A global install leaves out the development dependencies.
if (!existsSync('node_modules/esbuild') || !existsSync('node_modules/typescript')) {
  run('npm', 'ci', '--global=false', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
}

// `allowScripts` stops npm from building SQLite, which packing does not need. A checkout that is to be run does.
if (!isGitClone && ['install', 'ci'].includes(command)) ensureSqliteBinding('.');

rmSync('dist', { recursive: true, force: true });
run(process.execPath, '.build/bundle.mjs');
run(process.execPath, 'node_modules/typescript/bin/tsc', '--project', '.build/tsconfig.types.json');
