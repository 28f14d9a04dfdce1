// Turns what is in a worker's worktree into a candidate, or into a diff.

import { isUtf8 } from 'node:buffer';
import pLimit from 'p-limit';
import { adviceText } from '../../../protocol/commands.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import type { Report } from '../../../protocol/objects.ts';
import type { Changes } from '../../../protocol/proof.ts';
import { type Checkout, historyOf } from '../../git/checkout.ts';
import { commitTree } from '../../git/commits.ts';
import { type ChangedFile, changedFiles, patchOf } from '../../git/differences.ts';
import { recordReportedPaths } from '../../git/preserve.ts';
import { keepCommit } from '../../git/refs.ts';
import { type Flaw, type Snapshot, snapshotOfKept, takeSnapshot } from '../../git/snapshot.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import type { Context } from '../context.ts';
import { worktreeErrors } from '../wording/worktrees.ts';
import { boundedPaths } from './bounded-paths.ts';
import { editedInOrigin, namedFiles, unchangedAmong } from './named-files.ts';
import { checkoutOf, originOf, withWorktree, worktreeLineageOf } from './rows.ts';

export type DiffRange = Pick<Params<'relay_diff'>, 'commit' | 'since' | 'stat' | 'paths'>;
type ReportContent = Pick<Report, 'summary' | 'files'>;

/** Everything that a verdict needs from the worktree, so that later edits by the worker cannot affect the verdict. */
export interface Candidate {
  changes: Changes;
  /** The worker's HEAD includes commits of another branch, whose files are left out of the change. */
  isAside: boolean;
  flaw?: Flaw | { is: 'elsewhere'; paths: string[] } | undefined;
}

const SUBJECT_CHARACTERS = 72;
const limitReads = pLimit(4);

function withWorktreeCheckout<T>(
  ctx: Context,
  workerId: string,
  work: (row: WorktreeRow, worktree: Checkout) => Promise<T>,
): Promise<T> {
  return withWorktree(ctx, workerId, (row) => limitReads(() => work(row, checkoutOf(ctx, row))));
}

export function snapshotOf(
  ctx: Context,
  row: WorktreeRow,
  worktree: Checkout,
  lineage = worktreeLineageOf(ctx, worktree, row),
): Promise<Snapshot> {
  const [{ stage, keptHead: head, keptCommit: files }, trail] = [row, JSON.parse(row.trail)];
  return stage !== 'ready' && head && files
    ? snapshotOfKept(lineage, trail, { head, files })
    : takeSnapshot(worktree, lineage, trail);
}

function firstThatFit(files: ChangedFile[]): ChangedFile[] {
  let room = LIMITS.textBytes;
  return files.slice(0, LIMITS.changedFiles).filter((file) => {
    room -= Buffer.byteLength(JSON.stringify(file)) + 1;
    return room > 0;
  });
}

export function sizeOfChange(files: ChangedFile[]): Pick<Changes, 'files' | 'fileCount' | 'added' | 'removed'> {
  const total = (side: 'added' | 'removed'): number => files.reduce((sum, file) => sum + (file[side] ?? 0), 0);
  return { fileCount: files.length, added: total('added'), removed: total('removed'), files: firstThatFit(files) };
}

function subjectOf(name: string, summary: string): string {
  const [line = ''] = summary.trimStart().split(/[\r\n]/, 1);
  return `${name}: ${line.slice(0, SUBJECT_CHARACTERS).toWellFormed() || 'reported work'}`;
}

/** Commits the worker's change, and holds the commit with a ref. `cwd` is where the report was made. */
export function makeCandidate(
  ctx: Context,
  dispatch: DispatchRow,
  report: ReportContent,
  cwd: string | null,
): Promise<Candidate> {
  return withWorktreeCheckout(ctx, dispatch.workerId, async (row, worktree) => {
    const history = historyOf(worktree);
    const { base, tree, head, isAside, ignored, nested, flaw } = await snapshotOf(ctx, row, worktree);
    // The dispatch id gives two attempts with the same files different commits.
    const message = `${subjectOf(ctx.store.workers.get(row.id).name, report.summary)}\n\nDispatch ${dispatch.id}`;
    const [files, commit] = await Promise.all([changedFiles(history, base, tree), commitTree(history, tree, [base], message)]);
    const ref = await keepCommit(history, row.path, commit);
    const named = namedFiles(row, report.files, cwd);
    const unchanged = unchangedAmong(
      named,
      files.map(({ path }) => path),
    );
    const elsewhere = await editedInOrigin(originOf(worktree, row), named, unchanged, dispatch.createdAt);
    if (row.stage === 'ready')
      await recordReportedPaths(
        worktree,
        named.flatMap(({ paths }) => paths),
      );
    const lists = {
      unchanged: unchanged.map(({ given }) => given),
      nested: boundedPaths(nested),
      ignored: boundedPaths(ignored),
      tests: [],
    };
    const found = flaw ?? (elsewhere.length > 0 ? { is: 'elsewhere' as const, paths: elsewhere } : undefined);
    return {
      changes: { base, commit, head, ref, ...sizeOfChange(files), ...lists },
      isAside,
      flaw: found && { ...found, paths: boundedPaths(found.paths) },
    };
  });
}

/** The files that a worker has edited since its candidate was made. `named` are those that its new report names. */
export function editedSince(
  ctx: Context,
  workerId: string,
  { base, commit }: Changes,
  named: string[],
  cwd: string | null,
): Promise<string[]> {
  return withWorktreeCheckout(ctx, workerId, async (row, worktree) => {
    if (row.stage === 'ready')
      await recordReportedPaths(
        worktree,
        namedFiles(row, named, cwd).flatMap(({ paths }) => paths),
      );
    const now = await snapshotOf(ctx, row, worktree);
    const pathsOf = async (from: string, to: string): Promise<string[]> =>
      (await changedFiles(historyOf(worktree), from, to)).map(({ path }) => path);
    // Count only files in the worker's changes. If it moved to another base, the user's files differ too.
    const own = new Set([...(await pathsOf(now.base, now.tree)), ...(await pathsOf(base, commit))]);
    return boundedPaths((await pathsOf(commit, now.tree)).filter((path) => own.has(path)));
  });
}

export function readDiff(ctx: Context, workerId: string, { commit, since, stat, paths }: DiffRange): Promise<Result<'diff'>> {
  return withWorktreeCheckout(ctx, workerId, async (row, worktree) => {
    const history = historyOf(worktree);
    const baseOf = (candidate: string): string =>
      ctx.store.snapshots.versionsOf(workerId).findLast((each) => each.commit === candidate)?.base ?? `${candidate}^`;
    const { base, tree } = commit ? { base: baseOf(commit), tree: commit } : await snapshotOf(ctx, row, worktree);
    // If the two candidates have different bases, limit the diff to the worker's files, because the user's differ too.
    const own =
      since && baseOf(since) !== base
        ? [...(await changedFiles(history, baseOf(since), since)), ...(await changedFiles(history, base, tree))]
        : undefined;
    const whole = { words: ['git', '--git-dir', row.commonDir, 'diff', since ?? base, tree] };
    const range = { stat, paths: own && own.length <= LIMITS.listItems ? own.map(({ path }) => path) : paths };
    const patch = await patchOf(history, since ?? base, tree, range).catch((error) => {
      if (!(error instanceof SaidsoError) || error.code !== 'limit_exceeded') throw error;
      throw worktreeErrors.diffTooLong(stat, whole);
    });
    return {
      patch: patch.toString(),
      warning: isUtf8(patch)
        ? undefined
        : `Bytes that are not UTF-8 are shown as \ufffd. For the bytes themselves: ${adviceText(whole)}`,
    };
  });
}
