// What needs a person. src/rules/needs.ts works it out.

import * as z from 'zod';
import { count, time } from './fields.ts';
import { actor, exit } from './objects.ts';

export const need = z.object({
  type: z
    .enum([
      'question',
      'report_refused',
      'exited',
      'start_unknown',
      'stop_unknown',
      'idle',
      'permission',
      'silent',
      'link_down',
      'escalation',
      'failure',
      'gate',
      'held',
      'landing_blocked',
      'task_failed',
      'more_tasks',
      'cannot_launch',
      'paused',
      'coordinator_lost',
      'unattributed',
    ])
    .describe(
      '`failure` is for work that was given by hand, `more_tasks` counts gated or failed tasks that are not listed, and `unattributed` is a refused report that named no dispatch',
    ),
  run: z.string(),
  name: z.string().optional().describe('The worker or the task. Absent for the run itself'),
  dispatch: z.string().optional(),
  isTask: z.literal(true).optional().describe('Set for the held or blocked work of a planned task, which `name` reaches too'),
  id: z.string().optional().describe('The id of the question or the refusal'),
  seq: count.optional().describe('The `seq` of the event, for an escalation or a failure'),
  since: time.optional(),
  text: z.string().optional().describe('The start of the question, report or reason; or the name of the link'),
  options: z.array(z.string()).optional(),
  caller: actor.optional(),
  exit: exit.nullable().optional(),
  remedies: z
    .array(
      z.enum([
        'output',
        'show',
        'diff',
        'task_list',
        'link_list',
        'attach',
        'reply',
        'accept',
        'attribute',
        'tell',
        'wake',
        'restart',
        'rebind',
        'retry',
        'reassign',
        'force_reassign',
        'task_retry',
        'approve',
        'send_back',
        'resume',
        'takeover',
        'abandon',
        'stop',
        'cancel',
      ]),
    )
    .describe(
      'The verbs that would deal with the need. `attribute` is accept with a dispatch, `wake` is tell with inject, `reassign` is retry with another worker, `send_back` is retry with a note, and `resume` raises `jobs` from 0',
    ),
});

export type Need = z.infer<typeof need>;
export type Remedy = Need['remedies'][number];
