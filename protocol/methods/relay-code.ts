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
  .describe("The bundle's id: what it is for, a slash, and the id of this try");
const repository = word.describe("The repository's git directory on the far host");
const known = z.array(commitId).max(LIMITS.listItems).describe('Some of the commits that the receiver has');
const piece = z
  .string()
  .max(2 * LIMITS.bundlePieceBytes)
  .describe('In base64');
const folder = label.refine((path) => !/^\/|(^|\/)\.\.(\/|$)|\0/.test(path), 'leads out of the repository');

/** How commits cross a link: as git bundles, a piece at a time, so that other traffic passes in between. */
export const relayCodeMethods = {
  relay_mirror: {
    summary: "Create this host's copy of one of the home's repositories, unless it exists. A new copy has no commits",
    traits,
    params: z.object({
      name: z.string().regex(/^\w[\w-]{0,99}$/),
      isSha256: z.boolean(),
      shallow: z.array(commitId).describe('The commits at which the history of a shallow clone ends'),
      folder,
    }),
    result: z.object({ cwd: word, repository }),
  },
  relay_clone: {
    summary: 'Describe a clone on this host, so that the home can tell whether it is a clone of the same repository',
    traits: { effect: 'reads' },
    params: z.object({ cwd: word, base: launch.shape.base, head: commitId }),
    result: z.object({ repository, folder, base: commitId.optional(), hasHead: z.boolean(), known }),
  },
  relay_offer: {
    summary: 'Say whether a repository has a commit, and if not, which commits it has',
    traits: { effect: 'reads' },
    params: z.object({ repository, commit: commitId, ancestors: z.array(commitId).max(LIMITS.listItems) }),
    result: z.object({ known: known.nullable().describe('Null if the repository has the commit'), isShallow: z.boolean() }),
  },
  relay_put: {
    summary: 'Receive the next piece of a bundle. The first piece discards any earlier try',
    traits,
    params: z.object({ bundle, size: count, offset: count, piece }),
    result: z.object({}),
  },
  relay_unbundle: {
    summary: "Add a received bundle's objects to a repository, if the bundle is complete and has the commit",
    traits,
    params: z.object({ bundle, repository, commit: commitId }),
    result: z.object({}),
  },
  relay_bundle: {
    summary: 'Bundle the objects of a commit that the home lacks, replacing any earlier try',
    traits,
    params: z.object({ bundle, repository, commit: commitId, known }),
    result: z.object({ size: count }),
  },
  relay_get: {
    summary: 'Read a piece of a bundle that relay_bundle made. The bundle is deleted after its last piece',
    traits,
    params: z.object({ bundle, offset: count, length: count.max(LIMITS.bundlePieceBytes) }),
    result: z.object({ piece }),
  },
} satisfies Topic;
