#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Script } from 'node:vm';
import { savedBytecode } from './bytecode.ts';
import { isNodeTooOld, runWithLauncher } from './old-node.ts';

if (isNodeTooOld()) process.exit(runWithLauncher(process.argv.slice(2)));

const main = `${import.meta.filename.slice(0, -'saidso.cjs'.length)}main`;
const source = readFileSync(`${main}.cjs`);
const script = new Script(source.toString(), { filename: `${main}.cjs`, cachedData: savedBytecode(`${main}.bytecode`, source) });
script.runInThisContext()(require, import.meta.filename);
