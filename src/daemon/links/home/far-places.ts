// Finds the repository on a far host that stands for one of the home's: a clone that the user has named, or a copy of saidso's.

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

export interface FarPlace {
  /** Where a worker's worktree is made from. */
  cwd: string;
  /** Its git directory. */
  repository: string;
  /** From the top of the repository. */
  folder: string;
  /** For a clone: the commit that it has under the name that the task gave. */
  base?: string | undefined;
}

/** The caller's checkout, if it is in one that has a commit. A task that names a clone works without. */
export async function checkoutToSend(ctx: Context, caller: CallerEnvironment, hasClone: boolean): Promise<Origin | undefined> {
  if (topOfCheckout(caller.cwd) === undefined) return undefined;
  try {
    return (await planWorktree(ctx, caller)).origin;
  } catch (error) {
    if (hasClone && error instanceof SaidsoError && !isShortage(error)) return undefined;
    throw error;
  }
}

/** Undefined if it is not a clone of the same repository. */
export async function findClone(link: Uplink, origin: Checkout, cwd: string, base?: string): Promise<FarPlace | undefined> {
  const head = await commitAt(origin, 'HEAD');
  if (!head) return undefined;
  const { hasHead, known, ...clone } = await ask(link, 'relay_clone', { cwd, base, head });
  return hasHead || (await presentAmong(historyOf(origin), known)).length > 0 ? { ...clone, cwd } : undefined;
}

/** A copy has no remote and no keys, so it can have only what is in the commits. */
export async function requireSelfContained(origin: Checkout, commit: string, host: string): Promise<void> {
  const why = await outsideContentOf(historyOf(origin), commit);
  if (why) throw codeErrors.cannotTravel(origin.directory, why, host);
}

/** A shallow clone gets another copy whenever its history is cut off elsewhere, because git takes all history for granted. */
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
