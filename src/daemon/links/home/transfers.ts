// Sends a commit to a remote host, or fetches one. The home drives both, one piece at a time, so other traffic passes in between.
// Nothing of a transfer is stored: after an interruption, whoever needs the commit starts over.

import { hash } from 'node:crypto';
import { SaidsoError, systemCode } from '../../../../protocol/errors.ts';
import { LIMITS } from '../../../../protocol/limits.ts';
import type { Method, Params, Result } from '../../../../protocol/methods.ts';
import {
  createBundle,
  hasCompleteCommit,
  importBundle,
  isShallow,
  knownCommits,
  presentAmong,
  recentAncestors,
} from '../../../git/bundles.ts';
import type { Checkout } from '../../../git/checkout.ts';
import { historyOf } from '../../../git/checkout.ts';
import { newId } from '../../../store/ids.ts';
import type { Context } from '../../context.ts';
import { isShortage } from '../../shortages.ts';
import { codeErrors } from '../../wording/code.ts';
import { BundleFile } from '../bundle-files.ts';
import type { Uplink } from './uplink.ts';

const FIRST_PIECE_BYTES = 16 * 1024;
/** How long one piece may occupy the link, beyond a round trip. */
const PIECE_MS = 250;
const TRIES = 3;

/** Doubles the piece size while the link is fast, and halves it when the link is slow. */
async function inPieces(size: number, carry: (offset: number, length: number) => Promise<void>): Promise<void> {
  let [length, fastestMs] = [FIRST_PIECE_BYTES, Number.POSITIVE_INFINITY];
  for (let offset = 0; offset < size; ) {
    const began = performance.now();
    await carry(offset, length);
    offset += length;
    const tookMs = performance.now() - began;
    fastestMs = Math.min(fastestMs, tookMs);
    if (tookMs - fastestMs < PIECE_MS / 2) length = Math.min(2 * length, LIMITS.bundlePieceBytes);
    else if (tookMs - fastestMs > PIECE_MS) length = Math.max(length / 2, FIRST_PIECE_BYTES);
  }
}

/**
 * Runs transfers with the same `purpose` one at a time, so commits that several tasks need are sent once. Retries a damaged
 * bundle. On the last try, a shallow receiver gets the whole history.
 */
function transfer(
  ctx: Context,
  link: Uplink,
  purpose: string,
  carry: (file: BundleFile, isLastTry: boolean) => Promise<void>,
): Promise<void> {
  return ctx.locks.withLock(`${link.id} ${purpose}`, async () => {
    for (let tries = 1; ; tries++) {
      const file = new BundleFile(ctx, link.id, `${hash('sha256', purpose).slice(0, 32)}/${newId()}`);
      try {
        return await carry(file, tries === TRIES);
      } catch (error) {
        if (systemCode(error) !== 'git_failed' || isShortage(error)) throw error;
        if (tries === TRIES) throw codeErrors.damaged(link.name, error, TRIES);
      } finally {
        await file.remove();
      }
    }
  });
}

/** Makes a request, and prefixes a remote error with the host's name. */
export function ask<M extends Method>(link: Uplink, method: M, params: Params<M>): Promise<Result<M>> {
  return link.request(method, params).catch((error) => {
    throw error instanceof SaidsoError && error.code !== 'link_down'
      ? error.reworded(`On ${link.name}: ${error.message}`)
      : error;
  });
}

/** `repository` is the git directory on the remote host. */
export function sendCommit(ctx: Context, link: Uplink, from: Checkout, repository: string, commit: string): Promise<void> {
  return transfer(ctx, link, `sending to ${repository}`, async (file, isLastTry) => {
    const ancestors = await recentAncestors(historyOf(from), commit);
    const there = await ask(link, 'relay_offer', { repository, commit, ancestors });
    if (there.known === null) return;
    const known = there.isShallow && isLastTry ? [] : there.known;
    await file.begin();
    const size = await createBundle(historyOf(from), file.path, commit, known);
    await inPieces(size, async (offset, length) => {
      await ask(link, 'relay_put', { bundle: file.id, size, offset, piece: (await file.read(offset, length)).piece });
    });
    await ask(link, 'relay_unbundle', { bundle: file.id, repository, commit });
    ctx.log.info({ link: link.name, bytes: size }, 'commits sent');
  });
}

/** `base` is a commit that both ends are known to have. */
export function fetchCommit(
  ctx: Context,
  link: Uplink,
  into: Checkout,
  repository: string,
  commit: string,
  base?: string,
): Promise<void> {
  const history = historyOf(into);
  return transfer(ctx, link, `fetching ${commit}`, async (file, isLastTry) => {
    if (await hasCompleteCommit(history, commit)) return;
    const known =
      isShallow(history) && isLastTry
        ? []
        : [...(await presentAmong(history, base ? [base] : [])), ...(await knownCommits(history))];
    const { size } = await ask(link, 'relay_bundle', { bundle: file.id, repository, commit, known });
    await file.begin(size);
    await inPieces(size, async (offset, length) =>
      file.append(offset, (await ask(link, 'relay_get', { bundle: file.id, offset, length })).piece),
    );
    await importBundle(history, file.path, commit, { isStrict: true });
    ctx.log.info({ link: link.name, bytes: size }, 'commits fetched');
  });
}
