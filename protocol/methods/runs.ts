import * as z from 'zod';
import { count, name, pid, reference, requestId, transient, warning } from '../fields.ts';
import { run } from '../objects.ts';
import { prunedWorktree } from '../proof.ts';
import type { Topic } from './declare.ts';

export const runMethods = {
  run_create: {
    summary: 'Create a run that the caller coordinates',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({
      name: name.optional(),
      pin: pid.optional().describe('The process that is to own the run: the caller, or one of its ancestors'),
      transient,
      requestId,
    }),
    result: z.object({ run, warning }),
  },
  run_list: {
    summary: 'List the runs in this home, newest first',
    traits: { effect: 'reads', mcp: 'coordinators' },
    params: z.object({}),
    result: z.object({
      runs: z.array(
        run.extend({
          mine: z.boolean().describe('The caller may change this run'),
          joined: z.boolean().describe('The caller has joined this run as an operator'),
          active: count.describe("How many of the run's dispatches are active"),
        }),
      ),
    }),
  },
  run_takeover: {
    summary: 'Become the coordinator of a run',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({ run: reference, force: z.boolean().optional(), pin: pid.optional(), transient, requestId }),
    result: z.object({ run, warning }),
  },
  run_join: {
    summary: 'Become an operator of a run. An operator may do all that the coordinator may, and has its own cursor for events',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({ run: reference, pin: pid.optional(), transient, requestId }),
    result: z.object({ run, warning }),
  },
  run_leave: {
    summary: 'Stop being an operator of a run',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({ run: reference.optional().describe('The default is the run that the caller joined last'), requestId }),
    result: z.object({ run, warning }),
  },
  prune: {
    summary: 'Remove one finished run, or all old ones, with their logs and worktrees',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({
      olderThanMs: count.optional().describe('Remove every finished run in which nothing has happened for this long'),
      run: reference.optional().describe("Without `olderThanMs`: the run to remove. The default is the caller's newest"),
      requestId,
    }),
    result: z.object({
      runs: z.array(run).describe('The runs that were removed'),
      kept: z.array(z.object({ run, reason: z.string() })).describe('The oldest of the runs that stay'),
      worktrees: z.array(prunedWorktree).optional(),
      warning,
    }),
  },
} satisfies Topic;
