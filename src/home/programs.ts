import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';

/** These names must never change: a running daemon starts the bundles by name, even after its installation is upgraded. */
const SOURCES = {
  saidso: '../cli/main.ts',
  gate: '../process/latch.ts',
  'stand-in': '../cli/demo/stand-in.ts',
  'plan-reader': '../plans/reader.ts',
};

/** The command line that runs one of our own programs, from the bundles or, in development, from the sources. */
export function ownProgram(name: keyof typeof SOURCES): [string, ...string[]] {
  const here = dirname(import.meta.filename);
  if (!import.meta.filename.endsWith('.ts')) return [process.execPath, join(here, `${name}.cjs`)];
  return [process.execPath, '--import', join(here, '../../node_modules/tsx/dist/loader.mjs'), join(here, SOURCES[name])];
}

function isExecutableFile(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Every match on a PATH, in order. */
export function findPrograms(program: string, path: string | undefined, cwd: string): string[] {
  const folders = program.includes('/') ? [''] : (path ?? '/usr/local/bin:/usr/bin:/bin').split(delimiter);
  return folders.map((folder) => resolve(cwd, folder, program)).filter(isExecutableFile);
}

/** Looks a program up as a shell would. */
export function findProgram(program: string, path: string | undefined, cwd: string): string | undefined {
  return findPrograms(program, path, cwd)[0];
}

/** The first required file of saidso or Node that has been removed since this process started. */
export function removedInstallFile(): string | undefined {
  return [...ownProgram('saidso'), ...ownProgram('gate')].find((word) => word.startsWith('/') && !existsSync(word));
}
