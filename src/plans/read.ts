// Reads a plan in a process of its own, so that no file can block the daemon or use up its memory.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { saidso } from '../../protocol/commands.ts';
import { messageOf, SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { ownProgram } from '../home/programs.ts';
import { mebibytes } from '../text/bytes.ts';
import { salvageText } from '../text/salvage.ts';
import { SPLIT_THE_PLAN } from './errors.ts';
import { nameOf, type Plan, type PlannedTask, type PlanSource, type ReaderReply, type ReaderRequest } from './plan.ts';

export { atLine } from './errors.ts';
export type { Plan, PlannedTask, PlanSource } from './plan.ts';

const oneAtATime = pLimit(1);

function readerFailed(name: string, why: string): SaidsoError {
  const message = `${name} was not read, because the reader failed: ${salvageText(why.trim(), 1000)}`;
  return new SaidsoError('internal', message, ['Try again. If it fails again:', saidso('doctor')]);
}

async function runReader(request: ReaderRequest): Promise<Plan> {
  const name = nameOf(request.source);
  const [node, ...args] = ownProgram('plan-reader');
  const reader = spawn(node, [`--max-old-space-size=${LIMITS.planReaderHeapBytes / 2 ** 20}`, ...args], {
    cwd: '/',
    env: { ...process.env, NODE_OPTIONS: undefined },
  });
  await once(reader, 'spawn');
  const timer = setTimeout(() => reader.kill('SIGKILL'), LIMITS.planReadingMs);
  // Ignore a broken pipe: if the reader dies early, its exit status explains why.
  reader.stdin.on('error', () => {}).end(JSON.stringify(request));

  const tasks: PlannedTask[] = [];
  let last: Exclude<ReaderReply, { task: PlannedTask }> | undefined;
  createInterface({ input: reader.stdout }).on('line', (line) => {
    try {
      const reply = JSON.parse(line) as ReaderReply;
      if ('task' in reply) tasks.push(reply.task);
      else last = reply;
    } catch {
      // The reader died in the middle of this line, so `last` never comes.
    }
  });
  const [[status, signal], stderr] = await Promise.all([once(reader, 'close'), text(reader.stderr)]).finally(() =>
    clearTimeout(timer),
  );

  if (last && 'error' in last) throw SaidsoError.from(last.error);
  if (last) return { source: name, options: last.end, tasks };
  if (reader.killed) {
    const message = `${name} took more than ${LIMITS.planReadingMs / 1000} s to read.`;
    throw new SaidsoError('limit_exceeded', message, 'Check that its files are on a disk that answers, or split it.');
  }
  if (stderr.includes('out of memory')) {
    const message = `${name} takes more than ${mebibytes(LIMITS.planReaderHeapBytes)} of memory to read.`;
    throw new SaidsoError('limit_exceeded', message, SPLIT_THE_PLAN);
  }
  throw readerFailed(name, stderr || `it ended with ${signal ?? status}.`);
}

/** `env` is the caller's, for `~`. Rejects with a SaidsoError. */
export async function readPlan(source: PlanSource, env: Record<string, string>): Promise<Plan> {
  try {
    return await oneAtATime(runReader, { source, home: env.HOME });
  } catch (error) {
    throw error instanceof SaidsoError ? error : readerFailed(nameOf(source), messageOf(error));
  }
}
