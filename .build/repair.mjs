// The cure for a native part that cannot load: installs saidso's dependencies afresh, for the Node that runs this.
// It ships in the package, because no one npm command fixes a global install, a project and a checkout alike.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { ensureSqliteBinding } from './sqlite-binding.mjs';

async function repairCheckout() {
  rmSync('node_modules', { recursive: true, force: true });
  await import('./install.mjs');
}

/** Installs in a folder apart, so that npm sees no development dependencies, and a failure changes nothing. */
function repairPackage() {
  const { dependencies, optionalDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  const staging = mkdtempSync('.repair-');
  try {
    writeFileSync(join(staging, 'package.json'), JSON.stringify({ dependencies, optionalDependencies }));
    const flags = ['--global=false', '--include=optional', '--ignore-scripts', '--no-audit', '--no-fund'];
    execFileSync('npm', ['install', ...flags], { cwd: staging, stdio: ['ignore', 2, 2] });
    ensureSqliteBinding(staging);
    execFileSync(process.execPath, ['-e', "require('koffi')"], { cwd: staging, stdio: 'ignore' });
    rmSync('node_modules', { recursive: true, force: true });
    renameSync(join(staging, 'node_modules'), 'node_modules');
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

process.chdir(dirname(import.meta.dirname));
// npm chooses and builds for the first Node on the PATH.
process.env.PATH = `${dirname(process.execPath)}${delimiter}${process.env.PATH}`;
try {
  if (existsSync('package-lock.json')) await repairCheckout();
  else repairPackage();
  console.log(`saidso is repaired for Node ${process.versions.node}.`);
} catch (error) {
  console.error(`saidso was not repaired: ${error.message}`);
  if (error.code === 'EACCES') console.error(`Run this as the owner of ${process.cwd()}, with sudo if that is root.`);
  process.exitCode = 1;
}
