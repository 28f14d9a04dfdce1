#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Script } from 'node:vm';
import { savedBytecode } from './bytecode.ts';
import { isNodeTooOld, runWithLauncher } from './old-node.ts';

if (isNodeTooOld()) process.exit(runWithLauncher(process.argv.slice(2)));

/** Runs a bundle from its saved bytecode. Each bundle is a function, and gets `load` as its `require`. */
function load(id: string): unknown {
  if (!['./main.cjs', './verbs.cjs', './daemon.cjs'].includes(id)) return require(id);
  const stem = import.meta.filename.slice(0, -'saidso.cjs'.length) + id.slice('./'.length, -'.cjs'.length);
  const [source, loaded] = [readFileSync(`${stem}.cjs`), { exports: {} }];
  const script = new Script(source.toString(), {
    filename: `${stem}.cjs`,
    cachedData: savedBytecode(`${stem}.bytecode`, source),
  });
  script.runInThisContext()(load, import.meta.filename, loaded);
  return loaded.exports;
}

load('./main.cjs');
