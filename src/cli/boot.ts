#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Script } from 'node:vm';
import { isNodeTooOld, runWithLauncher } from './old-node.ts';

if (isNodeTooOld()) process.exit(runWithLauncher(process.argv.slice(2)));

// Compiling main.ts would be a third of what a worker's command adds to Node's own start, so the build saves its
// bytecode. A Node of another version rejects that, and compiles as usual.
const main = `${import.meta.filename.slice(0, -'saidso.cjs'.length)}main`;
const script = new Script(readFileSync(`${main}.cjs`, 'utf8'), {
  filename: `${main}.cjs`,
  cachedData: readFileSync(`${main}.bytecode`),
});
script.runInThisContext()(require, import.meta.filename);
