import * as z from 'zod';
import { count, durationMs, environment, id, label, text, warning, word } from '../fields.ts';
import { LIMITS } from '../limits.ts';
import { report } from '../objects.ts';
import { launch, placement } from '../placement.ts';
import { changes, commitId, prunedWorktree } from '../proof.ts';
import { downItem, sign, upItem } from '../relay.ts';
import { RELAY_VERSION } from '../version.ts';
import type { Topic } from './declare.ts';
import { focus, output, outputRange } from './output.ts';
import { diff, diffRange } from './worktrees.ts';

const filesAt = z.object({ commit: commitId, files: text.describe("The files' names, as text for people") });

/** The methods that a run's home calls on a far host. None of them delivers a report to that host's daemon. */
export const relayMethods = {
  relay_open: {
    summary: 'Set the environment and directory in which workers start on this host',
    traits: { effect: 'refreshes' },
    params: z.object({ env: environment, cwd: word }),
    result: z.object({}),
  },
  relay_attach: {
    summary: "Make this connection a link's current one, if both ends agree on their history",
    traits: { effect: 'refreshes' },
    params: z.object({
      link: id,
      homeId: id,
      otherLinks: z
        .array(id)
        .describe("The home's other links. Workers that the home placed here through any link not listed are released"),
      farHomeId: id.nullable().describe('Null for a new link'),
      sent: count,
      acknowledged: count,
      received: count,
      lastReceivedId: id.nullable(),
      features: z.array(label).optional().describe('Ignored'),
    }),
    result: z.object({ farHomeId: id, protocol: z.literal(RELAY_VERSION), features: z.array(label) }),
  },
  relay_push: {
    summary: "Apply the home's orders, each once and in order",
    traits: { effect: 'refreshes' },
    params: z.object({ items: z.array(downItem) }),
    result: z.object({ received: count }),
  },
  relay_pull: {
    summary: 'Acknowledge what this host has sent, and wait for more',
    traits: { effect: 'refreshes', blocks: {} },
    params: z.object({ after: count, timeoutMs: durationMs }),
    result: z.object({ items: z.array(upItem), signs: z.array(sign), more: z.boolean() }),
  },
  relay_check: {
    summary: 'Refuse a start, adopt or rebind that cannot work, before the home records it',
    traits: { effect: 'reads' },
    params: z.object({ worker: id, placement }),
    result: z.object({ warning }),
  },
  relay_output: {
    summary: "Read a worker's output",
    traits: { effect: 'reads' },
    params: z.object({ worker: id, ...outputRange }),
    result: output,
  },
  relay_diff: {
    summary: "Read a worker's change: in `commit` if that is given, else in its worktree",
    traits: { effect: 'reads' },
    params: z.object({
      worker: id,
      commit: commitId.optional(),
      since: commitId.optional().describe('An earlier candidate to compare with, in the files that either changes'),
      ...diffRange,
      paths: z.array(word).optional(),
    }),
    result: diff,
  },
  relay_snapshot: {
    summary: "Snapshot a worker's worktree, for a report that the coordinator accepts",
    traits: { effect: 'refreshes' },
    params: z.object({ worker: id, report: report.omit({ data: true, because: true, title: true }) }),
    result: z.object({ changes }),
  },
  relay_combine: {
    summary: 'Merge the snapshots of some dispatches into the commit at which a task begins',
    traits: { effect: 'refreshes' },
    params: z.object({
      ...launch.pick({ cwd: true, base: true }).shape,
      dispatches: z.array(id).max(LIMITS.tasksPerRun),
      worker: id.optional().describe('For a retry: the worker whose worktree is updated to include the snapshots'),
      isOnto: z.boolean().optional().describe("For a retry: move the worker's change on top of `base`"),
    }),
    result: z.object({
      root: commitId.describe('The commit that the snapshots were merged onto. A retry passes it as `base`'),
      base: commitId,
      isMoved: z.boolean().optional().describe("The worker's earlier change has been put on top of `base`"),
      markers: filesAt.optional().describe('The files in which the snapshots clash'),
      undone: filesAt
        .optional()
        .describe("The worker's own edits that were undone, because they clash with newer work in the snapshots"),
    }),
  },
  relay_prune: {
    summary: "Remove the worktrees of the home's pruned runs, and say what became of each",
    traits: { effect: 'refreshes' },
    params: z.object({
      isIdle: z.boolean().optional().describe('No task is about to start, so unused copies of repositories may be removed too'),
    }),
    result: z.object({ worktrees: z.array(prunedWorktree) }),
  },
  relay_pruned: {
    summary: 'Forget the removed worktrees that relay_prune has reported to the home',
    traits: { effect: 'refreshes' },
    params: z.object({ paths: z.array(label) }),
    result: z.object({}),
  },
  relay_focus: {
    summary: "Make a worker's pane the current one of its session",
    traits: { effect: 'refreshes' },
    params: z.object({ worker: id }),
    result: focus,
  },
  relay_inject: {
    summary:
      "Type a line into a worker's pane that points to `dispatch` or to its mail. With neither, only check that typing is safe",
    traits: { effect: 'changes' },
    params: z.object({ worker: id, dispatch: id.optional(), mail: z.boolean().optional() }),
    result: z.object({}),
  },
} satisfies Topic;
