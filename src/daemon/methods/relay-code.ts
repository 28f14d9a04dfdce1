// The far host's handlers for receiving commits from a home, and for sending commits back.

import { existsSync } from 'node:fs';
import { systemCode } from '../../../protocol/errors.ts';
import type { relayCodeMethods } from '../../../protocol/methods/relay-code.ts';
import { createBundle, hasCompleteCommit, importBundle, isShallow, knownCommits, presentAmong } from '../../git/bundles.ts';
import type { Checkout } from '../../git/checkout.ts';
import { historyOf } from '../../git/checkout.ts';
import { BundleFile, requireWithinLimit } from '../links/bundle-files.ts';
import { makeMirror, noteReceived, repositoryAt } from '../links/far/mirrors.ts';
import { localizePlacement } from '../links/far/orders.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import { isShortage } from '../shortages.ts';
import { codeErrors } from '../wording/code.ts';
import { planWorktree } from '../worktrees/making.ts';
import { checkoutAt } from '../worktrees/rows.ts';
import { relayOf } from './relay.ts';

/**
 * Deletes the bundle on failure, and marks the errors that the home retries: a shortage, and a missing file, which was dropped
 * when the link was cut. The home gives up on any other error.
 */
async function runTransferStep<T>(file: BundleFile, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    await file.remove();
    if (isShortage(error)) throw codeErrors.shortage(error);
    throw systemCode(error) === 'ENOENT' ? codeErrors.cut() : error;
  }
}

function repositoryFor(call: Call, commonDir: string): Checkout {
  return repositoryAt(call.ctx, relayOf(call).callerFor(), commonDir);
}

function fileOf(call: Call, bundle: string): BundleFile {
  return new BundleFile(call.ctx, relayOf(call).homeId, bundle);
}

export const relayCodeHandlers: Handlers<keyof typeof relayCodeMethods> = {
  relay_mirror(call, params) {
    const relay = relayOf(call);
    return makeMirror(call.ctx, relay.homeId, relay.callerFor(), params).catch((error) => {
      throw isShortage(error) ? codeErrors.shortage(error) : error;
    });
  },

  async relay_clone(call, { cwd, base, head }) {
    const [caller] = localizePlacement(relayOf(call), { launch: { cwd } });
    const clone = await checkoutAt(call.ctx, caller);
    return {
      repository: clone.commonDir,
      folder: clone.subfolder,
      base: base && (await planWorktree(call.ctx, caller, base)).base,
      hasHead: (await presentAmong(historyOf(clone), [head])).length > 0,
      known: await knownCommits(historyOf(clone), { withRoots: true }),
    };
  },

  async relay_offer(call, { repository, commit, ancestors }) {
    const place = repositoryFor(call, repository);
    const known = (await hasCompleteCommit(place, commit))
      ? null
      : [...(await presentAmong(place, ancestors)), ...(await knownCommits(place))];
    return { known, isShallow: isShallow(place) };
  },

  relay_put(call, { bundle, size, offset, piece }) {
    const file = fileOf(call, bundle);
    return runTransferStep(file, async () => {
      if (offset === 0) await file.begin(size);
      await file.append(offset, piece);
      return {};
    });
  },

  relay_unbundle(call, { bundle, repository, commit }) {
    const [file, place] = [fileOf(call, bundle), repositoryFor(call, repository)];
    return runTransferStep(file, async () => {
      if (!existsSync(file.path)) throw codeErrors.cut();
      await importBundle(place, file.path, commit);
      await noteReceived(call.ctx, place, commit);
      await file.remove();
      return {};
    });
  },

  relay_bundle(call, { bundle, repository, commit, known }) {
    const [file, place] = [fileOf(call, bundle), repositoryFor(call, repository)];
    return runTransferStep(file, async () => {
      await file.begin();
      return { size: requireWithinLimit(await createBundle(place, file.path, commit, known)) };
    });
  },

  relay_get(call, { bundle, offset, length }) {
    const file = fileOf(call, bundle);
    return runTransferStep(file, async () => {
      const { piece, isLast } = await file.read(offset, length);
      if (isLast) await file.remove();
      return { piece };
    });
  },
};
