// The program that read.ts starts: a request on standard input, and lines of JSON on standard output.

import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { SaidsoError } from '../../protocol/errors.ts';
import { safeJson } from '../text/escape.ts';
import { PlanDocument } from './document.ts';
import { atLine } from './errors.ts';
import { planTextOf } from './files.ts';
import { nameOf, type ReaderReply, type ReaderRequest } from './plan.ts';
import { readTasks } from './tasks.ts';

const TASKS_PER_WRITE = 100;

function repliesTo({ source, home }: ReaderRequest): ReaderReply[] {
  try {
    const folder = 'file' in source ? dirname(source.file) : source.cwd;
    const { options, tasks } = readTasks(new PlanDocument(planTextOf(source)), { folder, home });
    return [...tasks.map((task) => ({ task })), { end: options }];
  } catch (error) {
    if (!(error instanceof SaidsoError)) throw error;
    const line = error.details?.line as number | undefined;
    return [{ error: (line ? atLine(nameOf(source), line, error) : error).toJSON() }];
  }
}

// The yaml library makes an Error for every syntax error, and a file that is not YAML has very many.
Error.stackTraceLimit = 0;

const replies = repliesTo(JSON.parse(readFileSync(0, 'utf8')));
for (let at = 0; at < replies.length; at += TASKS_PER_WRITE) {
  // Some releases of readline also end a line at U+2028, which safeJson escapes.
  process.stdout.write(
    `${replies
      .slice(at, at + TASKS_PER_WRITE)
      .map(safeJson)
      .join('\n')}\n`,
  );
}
