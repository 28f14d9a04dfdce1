import * as z from 'zod';
import { command, environment, label, pid, word } from './fields.ts';

const tmuxSocket = word.optional().describe("The tmux server's socket, for a caller that is not in that server");

/** A process to start. */
export const launch = z.object({
  command: command.describe('The program and its arguments; no shell reads them'),
  cwd: word.optional(),
  env: environment.optional().describe('Never sent to another host'),
  background: z.boolean().optional().describe('A process with a log file, in place of a tmux window'),
  tmuxSession: label.trim().min(1).optional().describe("Open the window in this session, not in the caller's own"),
  tmuxSocket,
});

/** A process that already runs. */
export const existingProcess = z.object({
  pane: label
    .trim()
    .regex(/^%\d+$/, 'is not a tmux pane id such as %3')
    .optional()
    .describe('A tmux pane; its foreground process is pinned'),
  pid: pid.optional(),
  tmuxSocket,
});

export const placement = z.union([z.object({ launch }), z.object({ existing: existingProcess })]);

export type Launch = z.infer<typeof launch>;
export type ExistingProcess = z.infer<typeof existingProcess>;
export type Placement = z.infer<typeof placement>;
