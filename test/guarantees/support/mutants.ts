import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runInThisContext } from 'node:vm';
import { buildSync } from 'esbuild';

const RULES = join(import.meta.dirname, '../../../src/rules');

export const sourceOf = (file) => readFileSync(join(RULES, file), 'utf8');

/** Compiles a file of rules, perhaps with one cut out, into `module.exports`. */
export function loadRules(contents, module) {
  const stdin = { contents, loader: 'ts', resolveDir: RULES };
  const [{ text }] = buildSync({ stdin, bundle: true, format: 'cjs', write: false }).outputFiles;
  runInThisContext(`(module) => {${text}}`)(module);
}
