// Finds the remote host's counterpart of a local repository: a clone that the user named, or a mirror that saidso makes.

import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { SaidsoError } from '../../../../protocol/errors.ts';
import { presentAmong } from '../../../git/bundles.ts';
import type { Checkout } from '../../../git/checkout.ts';
import { historyOf, topOfCheckout } from '../../../git/checkout.ts';
import { outsideContentOf } from '../../../git/outside-content.ts';
import { commitAt } from '../../../git/run.ts';
import type { CallerEnvironment } from '../../../process/environments.ts';
import type { WorkerRow } from '../../../store/workers.ts';
import type { WorktreeRow } from '../../../store/worktrees.ts';
import type { Context } from '../../context.ts';
import { isShortage } from '../../shortages.ts';
import { codeErrors } from '../../wording/code.ts';
import type { Origin } from '../../worktrees/making.ts';
import { newRow, planWorktree } from '../../worktrees/making.ts';
import { ask } from './transfers.ts';
import type { Uplink } from './uplink.ts';

interface FarPlace {
  /** The remote directory from which a worker's worktree is made. */
  cwd: string;
  /** The remote repository's git directory. */
  repository: string;
  /** The worker's subfolder, relative to the top of the repository. */
  folder: string;
  /** For a clone: the commit that the task's `base` resolves to there. */
  base?: string | undefined;
}

/** The caller's checkout, if any. A task that names a remote clone needs none, so an unusable checkout is then no error. */
export async function checkoutToSend(ctx: Context, caller: CallerEnvironment, hasClone: boolean): Promise<Origin | undefined> {
  if (topOfCheckout(caller.cwd) === undefined) return undefined;
  try {
    return (await planWorktree(ctx, caller)).origin;
  } catch (error) {
    if (hasClone && error instanceof SaidsoError && !isShortage(error)) return undefined;
    throw error;
  }
}

/** Undefined if the remote `cwd` shares no commit with `origin`. */
export async function findClone(link: Uplink, origin: Checkout, cwd: string, base?: string): Promise<FarPlace | undefined> {
  const head = await commitAt(origin, 'HEAD');
  if (!head) return undefined;
  const { hasHead, known, ...clone } = await ask(link, 'relay_clone', { cwd, base, head });
  return hasHead || (await presentAmong(historyOf(origin), known)).length > 0 ? { ...clone, cwd } : undefined;
}

/**
 * Refuses a repository that uses LFS, encryption or submodules. A mirror has no remote and no keys, so it has only the commits.
 */
export async function requireSelfContained(origin: Checkout, commit: string, host: string): Promise<void> {
  const why = await outsideContentOf(historyOf(origin), commit);
  if (why) throw codeErrors.cannotCrossLink(origin.directory, why, host);
}

/**
 * Finds or creates the remote mirror. A shallow clone gets a separate mirror for each set of shallow boundaries, because git
 * assumes that a repository has all history up to its boundaries.
 */
export async function openMirror(link: Uplink, origin: Origin, commit: string): Promise<FarPlace> {
  await requireSelfContained(origin, commit, link.name);
  const { commonDir, subfolder: folder } = origin;
  const shallowFile = join(commonDir, 'shallow');
  const shallow = existsSync(shallowFile) ? ((await readFile(shallowFile, 'utf8')).match(/\w+/g) ?? []) : [];
  const title = basename(commonDir.replace(/\/?\.git$/, '')).match(/\w+/g) ?? ['repository'];
  const name = `${title.join('-').slice(0, 40)}-${hash('sha256', [commonDir, commit.length, ...shallow].join('\0')).slice(0, 12)}`;
  return { ...(await ask(link, 'relay_mirror', { name, isSha256: commit.length === 64, shallow, folder })), folder };
}

/** The home's row for a worktree on another host. */
export async function farRowFor(
  ctx: Context,
  origin: Checkout,
  worker: Pick<WorkerRow, 'id' | 'name'>,
  { folder, base }: { folder: string; base: string },
): Promise<WorktreeRow> {
  return { ...(await newRow(ctx, { ...origin, subfolder: folder }, worker, base)), kind: 'far', stage: 'removed' };
}
