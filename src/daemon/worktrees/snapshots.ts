// What git sees in a worker's worktree.

import { isUtf8 } from 'node:buffer';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import pLimit from 'p-limit';
import { adviceText } from '../../../protocol/commands.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import type { Report } from '../../../protocol/objects.ts';
import type { Changes } from '../../../protocol/proof.ts';
import { historyOf } from '../../git/checkout.ts';
import { alteredFiles, type ChangedFile, changedFiles, patchOf } from '../../git/differences.ts';
import { storeFiles } from '../../git/files.ts';
import { markersLeft } from '../../git/markers.ts';
import { isWithin } from '../../git/paths.ts';
import { keepCommit, refFor } from '../../git/refs.ts';
import { takeSnapshot } from '../../git/snapshot.ts';
import { realPathOf } from '../../home/paths.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Context } from '../context.ts';
import { worktreeErrors } from '../wording/worktrees.ts';
import { checkoutOf, withWorktree } from './rows.ts';

type Range = Pick<Params<'relay_diff'>, 'commit' | 'stat' | 'paths'>;
type Words = Pick<Report, 'summary' | 'files'>;

const SUBJECT_CHARACTERS = 72;
const fewAtOnce = pLimit(4);

function reading<T>(ctx: Context, workerId: string, work: (row: WorktreeRow) => Promise<T>): Promise<T> {
  return withWorktree(ctx, workerId, (row) => fewAtOnce(() => work(row)));
}

/** A worker may name a file from where it stands, from its directory, from the top, or as it is in the user's checkout. */
function unchangedAmong(row: WorktreeRow, named: string[], cwd: string | null, changed: ChangedFile[]): string[] {
  const touched = new Set<string>();
  for (const { path } of named.length > 0 ? changed : []) {
    for (let each = join(row.path, path).normalize(); isWithin(row.path, each) && !touched.has(each); each = dirname(each))
      touched.add(each);
  }
  const meanings = (file: string): string[] => {
    const paths = [cwd ?? row.path, join(row.path, row.subfolder), row.path].map((folder) => resolve(folder, file));
    return isAbsolute(file) ? [...paths, realPathOf(file) ?? '', resolve(row.path, relative(row.origin, file))] : paths;
  };
  return named.filter((file) => !meanings(file).some((path) => touched.has(path.normalize())));
}

function firstThatFit(files: ChangedFile[]): ChangedFile[] {
  let room = LIMITS.textBytes;
  return files.slice(0, LIMITS.changedFiles).filter((file) => {
    room -= Buffer.byteLength(JSON.stringify(file)) + 1;
    return room > 0;
  });
}

/** The commit has no ref until `keepSnapshot`. */
export function snapshotWork(ctx: Context, { id, name }: WorkerRow, report: Words, cwd: string | null): Promise<Changes> {
  return reading(ctx, id, async (row) => {
    const worktree = checkoutOf(row);
    const [subject = ''] = report.summary.trimStart().split(/[\r\n]/, 1);
    const message = `${name}: ${subject.slice(0, SUBJECT_CHARACTERS).toWellFormed() || 'reported work'}`;
    const kept = row.stage === 'ready' ? null : row.keptCommit;
    const { commit, head, files, nested } = kept
      ? { commit: kept, head: row.keptHead ?? kept, files: await changedFiles(historyOf(worktree), row.base, kept), nested: [] }
      : await takeSnapshot(worktree, { base: row.base, previous: ctx.store.snapshots.latestCommit(id) }, message);
    const total = (side: 'added' | 'removed'): number => files.reduce((sum, file) => sum + (file[side] ?? 0), 0);
    return {
      base: row.base,
      commit,
      head,
      ref: refFor(row.path, commit),
      files: firstThatFit(files),
      fileCount: files.length,
      added: total('added'),
      removed: total('removed'),
      unchanged: unchangedAmong(row, report.files, cwd, files),
      nested: nested.slice(0, LIMITS.listItems).map((path) => salvageText(path, LIMITS.labelBytes)),
    };
  });
}

export async function keepSnapshot(ctx: Context, workerId: string, changes: Changes): Promise<Changes> {
  await withWorktree(ctx, workerId, (row) => keepCommit(historyOf(checkoutOf(row)), row.path, changes.commit));
  return changes;
}

export async function snapshotAndKeep(ctx: Context, worker: WorkerRow, report: Words, cwd: string | null): Promise<Changes> {
  return keepSnapshot(ctx, worker.id, await snapshotWork(ctx, worker, report, cwd));
}

/** The files of a snapshot that are not as they were. New files, such as a check leaves behind, do not count. */
export function alteredSince(ctx: Context, workerId: string, commit: string): Promise<string[]> {
  return reading(ctx, workerId, async (row) =>
    alteredFiles(historyOf(checkoutOf(row)), commit, (await storeFiles(checkoutOf(row))).tree),
  );
}

/** The files of a snapshot that still have conflict markers from the commit `markedAt`. */
export function unresolvedIn(ctx: Context, workerId: string, markedAt: string, commit: string): Promise<string[]> {
  return reading(ctx, workerId, (row) => markersLeft(historyOf(checkoutOf(row)), markedAt, commit));
}

export function readDiff(ctx: Context, workerId: string, range: Range): Promise<Result<'diff'>> {
  return reading(ctx, workerId, async (row) => {
    const worktree = checkoutOf(row);
    const to = range.commit ?? (row.stage === 'ready' ? null : row.keptCommit) ?? (await storeFiles(worktree)).tree;
    const base = (range.commit && ctx.store.snapshots.baseOf(workerId, range.commit)) || row.base;
    const whole = { words: ['git', '--git-dir', row.commonDir, 'diff', base, to] };
    const patch = await patchOf(historyOf(worktree), base, to, range).catch((error) => {
      if (!(error instanceof SaidsoError) || error.code !== 'limit_exceeded') throw error;
      throw worktreeErrors.diffTooLong(range.stat, whole);
    });
    return {
      patch: patch.toString(),
      warning: isUtf8(patch)
        ? undefined
        : `Bytes that are not UTF-8 are shown as \ufffd. For the bytes themselves: ${adviceText(whole)}`,
    };
  });
}
