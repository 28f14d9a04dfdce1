#!/usr/bin/env node
// A worker runs a command after every tool use, so this file loads only the worker's verbs.
import { findVerb } from './arguments.ts';
import { execute, reportFailure } from './execute.ts';
import { serveVerb } from './verbs/serve.ts';
import { workerVerbs } from './verbs/worker.ts';

async function run(argv: string[]): Promise<number> {
  const found = findVerb([...workerVerbs, serveVerb], argv);
  return found ? execute(found.verb, found.rest) : (await import('./all-verbs.ts')).runAnyVerb(argv);
}

const argv = process.argv.slice(2);
run(argv)
  .catch((error) => reportFailure(error, argv))
  .then((status) => process.exit(status));
