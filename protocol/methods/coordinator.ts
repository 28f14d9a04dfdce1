import * as z from 'zod';
import { count, durationMs, filledText, name, pid, reference, requestId, runReference, text } from '../fields.ts';
import { dispatch, message, question, run, worker } from '../objects.ts';
import { existingProcess, launch } from '../placement.ts';

const warning = z.string().optional();
const change = { run: runReference, requestId };
const transient = z.boolean().optional().describe('The caller is a short-lived command, so its own process cannot own a run');
const host = reference.optional().describe('The link to the host that the process is on');
const timing = {
  startTimeoutMs: durationMs.optional(),
  silentAfterMs: durationMs.optional().describe('How long a worker may go without a call before a silent event'),
};
const target = reference.describe("A dispatch's id, a unique prefix of it, or a worker's name");

export const coordinatorMethods = {
  start: {
    summary: 'Start a worker, pinned before it runs',
    params: z.object({ name, task: filledText.optional(), ...launch.shape, ...timing, host, transient, ...change }),
    result: z.object({ worker, dispatch: dispatch.nullable(), warning }),
  },
  adopt: {
    summary: 'Pin a running process as a worker',
    params: z.object({ name, ...existingProcess.shape, host, transient, ...change }),
    result: z.object({ worker, warning }),
  },
  rebind: {
    summary: 'Hand a worker over to a new process',
    params: z.object({ name: reference, ...existingProcess.shape, ...change }),
    result: z.object({ worker, warning }),
  },
  release: {
    summary: 'Unpin an idle worker and free its name; the process lives on',
    params: z.object({ name: reference, ...change }),
    result: z.object({ worker, warning }),
  },
  dispatch: {
    summary: 'Give a task to an idle worker',
    params: z.object({
      name: reference,
      task: filledText,
      inject: z.boolean().optional().describe("Type a pointer to the brief into the worker's tmux pane"),
      ...timing,
      ...change,
    }),
    result: z.object({ dispatch, injected: z.boolean(), warning }),
  },
  retry: {
    summary: 'Dispatch the same task again',
    params: z.object({ dispatch: target, worker: reference.optional(), force: z.boolean().optional(), ...change }),
    result: z.object({ dispatch, warning }),
  },
  stop: {
    summary: 'Stop a dispatch, and wait until that is proven or known to be unproven',
    params: z.object({ dispatch: target, graceMs: durationMs.optional(), ...change }),
    result: z.object({ dispatch, warning }),
  },
  abandon: {
    summary: 'End a dispatch without a report',
    params: z.object({ dispatch: target, reason: text.optional(), ...change }),
    result: z.object({ dispatch, warning }),
  },
  accept: {
    summary: "Settle a dispatch with a refused report, as the coordinator's decision",
    params: z.object({ refusal: reference, dispatch: target.optional(), ...change }),
    result: z.object({ dispatch, warning }),
  },
  reply: {
    summary: "Answer a worker's question",
    params: z.object({ question: reference, answer: filledText, ...change }),
    result: z.object({ question, warning }),
  },
  tell: {
    summary: "Put a message in a worker's inbox, or with `all` in every live worker's",
    params: z.object({ name: reference.optional(), all: z.boolean().optional(), text: filledText, ...change }),
    result: z.object({ message, messages: z.array(message), warning }),
  },
  run_create: {
    summary: 'Create a run that the caller coordinates',
    params: z.object({
      name: name.optional(),
      pin: pid.optional().describe('The caller or an ancestor, to own the run'),
      transient,
      requestId,
    }),
    result: z.object({ run }),
  },
  run_takeover: {
    summary: 'Become the coordinator of a run',
    params: z.object({ run: reference, force: z.boolean().optional(), pin: pid.optional(), transient, requestId }),
    result: z.object({ run }),
  },
  prune: {
    summary: 'Remove finished runs and their logs',
    params: z.object({ olderThanMs: count, requestId }),
    result: z.object({ runs: z.array(run) }),
  },
};
