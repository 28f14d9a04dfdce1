import * as z from 'zod';
import { id, label, pid, shellLine, word } from './fields.ts';
import { optionShape } from './options.ts';
import { commitId } from './proof.ts';
import { LAUNCH } from './terms.ts';

/** A process that already runs. */
export const existingProcess = z.object({
  pane: label
    .trim()
    .regex(/^(%\d+|\w[\w:-]*)$/, 'is not a tmux pane id such as %3, nor a herdr one such as w1:p2')
    .optional()
    .describe('A pane of tmux or herdr. Its foreground process becomes the worker'),
  pid: pid.optional(),
  tmuxSocket: word.optional().describe("The tmux server's socket, for a caller that is not in that server"),
});

/** The change that a reviewer reads, and the worker on the same host that made it. */
export const subject = z.object({ worker: id, base: commitId, commit: commitId });

/** A process to start. */
export const launch = z.object({
  ...optionShape(LAUNCH),
  dispatch: id.optional().describe("The first dispatch, for an agent's prompt"),
  check: shellLine
    .optional()
    .describe("The task's check. An agent is allowed to run it, and a worktree with no set-up gets the lock file's install"),
  confine: z.boolean().optional().describe("The task's own `confine`, or true for a task that follows confined work"),
  isTask: z
    .boolean()
    .optional()
    .describe('The worker is for a planned task, so its worktree is kept for a retry unless it succeeds'),
  files: commitId.optional().describe("An earlier attempt's work on top of `base`, which a new worktree begins with"),
  subject: subject
    .optional()
    .describe(
      'For a reviewer: the change to read. The reviewer opens in the same kind of place as the author, in a throw-away checkout',
    ),
});

/** Repeats the launch that the worker's host has stored. */
const relaunch = z.object({
  fresh: z.boolean(),
  dispatch: id.optional(),
  options: launch
    .optional()
    .describe('Options that override the stored ones. If they name a program, they replace all but the directory'),
});

export const placement = z.union([z.object({ launch }), z.object({ existing: existingProcess }), z.object({ relaunch })]);

export type ReviewSubject = z.infer<typeof subject>;
export type Launch = z.infer<typeof launch>;
export type ExistingProcess = z.infer<typeof existingProcess>;
export type Relaunch = z.infer<typeof relaunch>;
export type Placement = z.infer<typeof placement>;

/** A herdr workspace. `server` is the incarnation of herdr's server process. */
export interface Workspace {
  server: string;
  id: string;
}

/** Identifies the tmux session or the herdr workspace in which a window opened. */
export type SessionName = { socket: string | undefined; session: string } | { workspace: Workspace };

/** The server and the session that a request names, under names that are not specific to tmux. */
export function placeOf(request: Pick<Launch, 'tmuxSocket' | 'tmuxSession'>): {
  socket: string | undefined;
  session: string | undefined;
} {
  return { socket: request.tmuxSocket, session: request.tmuxSession };
}

export function pickExistingProcess(request: ExistingProcess): ExistingProcess {
  return existingProcess.parse(request);
}
