// Installs a checkout's dependencies when they are missing or out of date.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { ensureSqliteBinding } from './sqlite-binding.mjs';

const STAMP = 'node_modules/.saidso-installed';
const wanted = createHash('sha256').update(readFileSync('package-lock.json')).digest('hex');

if (!existsSync(STAMP) || readFileSync(STAMP, 'utf8') !== wanted) {
  console.error('Installing dependencies.');
  // With scripts, an older npm would build Node 20's SQLite on every Node.
  const flags = ['--include=dev', '--include=optional', '--ignore-scripts', '--no-audit', '--no-fund'];
  execFileSync('npm', ['ci', ...flags], { stdio: ['ignore', 2, 2] });
  writeFileSync(STAMP, wanted);
}
ensureSqliteBinding('.');
