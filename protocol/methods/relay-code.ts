import * as z from 'zod';
import { count, label, word } from '../fields.ts';
import { LIMITS } from '../limits.ts';
import { launch } from '../placement.ts';
import { commitId } from '../proof.ts';
import type { Topic } from './declare.ts';

const traits = { effect: 'refreshes' } as const;
const bundle = z
  .string()
  .regex(/^\w{1,64}\/\w{26}$/)
  .describe('Names what it is for, and then this try');
const repository = word.describe('Its git directory on the far host');
const known = z.array(commitId).max(LIMITS.listItems).describe('Some of the commits that the receiver has');
const piece = z
  .string()
  .max(2 * LIMITS.bundlePieceBytes)
  .describe('In base64');
const folder = label.refine((path) => !/^\/|(^|\/)\.\.(\/|$)|\0/.test(path), 'leads out of the repository');

/** How commits cross a link: as git bundles, a piece at a time, so that other traffic passes in between. */
export const relayCodeMethods = {
  relay_mirror: {
    summary: "Make this host's copy of one of the home's repositories, unless it has one. It starts with no commits",
    traits,
    params: z.object({
      name: z.string().regex(/^\w[\w-]{0,99}$/),
      isSha256: z.boolean(),
      shallow: z.array(commitId).describe('Where its history is cut off'),
      folder,
    }),
    result: z.object({ cwd: word, repository }),
  },
  relay_clone: {
    summary: 'Look at a clone that this host has, so that the home can tell whether it is of its own repository',
    traits: { effect: 'reads' },
    params: z.object({ cwd: word, base: launch.shape.base, head: commitId }),
    result: z.object({ repository, folder, base: commitId.optional(), hasHead: z.boolean(), known }),
  },
  relay_offer: {
    summary: 'Say whether a repository has a commit, and if not, what it does have',
    traits: { effect: 'reads' },
    params: z.object({ repository, commit: commitId, ancestors: z.array(commitId).max(LIMITS.listItems) }),
    result: z.object({ known: known.nullable().describe('Null if it has the commit'), isShallow: z.boolean() }),
  },
  relay_put: {
    summary: 'Take the next piece of a bundle. The first piece drops any earlier try',
    traits,
    params: z.object({ bundle, size: count, offset: count, piece }),
    result: z.object({}),
  },
  relay_unbundle: {
    summary: "Add that bundle's objects to a repository, if it is whole and has the commit",
    traits,
    params: z.object({ bundle, repository, commit: commitId }),
    result: z.object({}),
  },
  relay_bundle: {
    summary: 'Make a bundle of what the home lacks of a commit, in place of any earlier try',
    traits,
    params: z.object({ bundle, repository, commit: commitId, known }),
    result: z.object({ size: count }),
  },
  relay_get: {
    summary: 'Read a piece of that bundle. After its last piece it is dropped',
    traits,
    params: z.object({ bundle, offset: count, length: count.max(LIMITS.bundlePieceBytes) }),
    result: z.object({ piece }),
  },
} satisfies Topic;
