import * as z from 'zod';
import { AGENTS } from './agents.ts';
import { environment, id, label, pid, word } from './fields.ts';
import { shellLine, timeLimitMs } from './proof.ts';

const tmuxSocket = word.optional().describe("The tmux server's socket, for a caller that is not in that server");

/** A process to start. */
export const launch = z.object({
  command: z
    .array(word)
    .optional()
    .describe('The program and its arguments; no shell reads them. With `agent`, further arguments'),
  agent: z.enum(AGENTS).optional().describe('Start this coding agent, wired to saidso'),
  coordinator: z.boolean().optional().describe("Offer that agent the coordinator's tools too"),
  cwd: word.optional(),
  env: environment.optional().describe('Never sent to another host'),
  background: z.boolean().optional().describe('A process with a log file, in place of a window'),
  tmuxSession: label.trim().min(1).optional().describe("Open the window in this session, not in the caller's own"),
  tmuxSocket,
  split: z.boolean().optional().describe("Open a pane beside the caller's, in place of a window"),
  closeOnDone: z.boolean().optional().describe('Close the worker 5 s after its dispatch is final'),
  worktree: z.boolean().optional().describe('Run in a git worktree of its own, on a new branch'),
  base: label
    .trim()
    .min(1, 'is empty')
    .pipe(word)
    .optional()
    .describe('Where that branch begins. The default is the HEAD of `cwd`'),
  setup: shellLine.optional().describe('A shell line that must exit 0 before the command runs'),
  setupTimeoutMs: timeLimitMs.optional(),
});

/** A process that already runs. */
export const existingProcess = z.object({
  pane: label
    .trim()
    .regex(/^(%\d+|\w[\w:-]*)$/, 'is not a tmux pane id such as %3, nor a herdr one such as w1:p2')
    .optional()
    .describe('A pane of tmux or herdr; its foreground process is pinned'),
  pid: pid.optional(),
  tmuxSocket,
});

const launchForTask = launch.extend({
  dispatch: id.optional().describe("The first dispatch, for an agent's prompt"),
  isTask: z.boolean().optional().describe('Its worktree is kept for a retry, unless it succeeds'),
});

/** Repeats the launch that the worker's host has stored. */
const relaunch = z.object({ fresh: z.boolean(), dispatch: id.optional() });

export const placement = z.union([
  z.object({ launch: launchForTask }),
  z.object({ existing: existingProcess }),
  z.object({ relaunch }),
]);

export type Launch = z.infer<typeof launchForTask>;
export type ExistingProcess = z.infer<typeof existingProcess>;
export type Relaunch = z.infer<typeof relaunch>;
export type Placement = z.infer<typeof placement>;

/** A herdr workspace. `server` is the incarnation of herdr's server process. */
export interface Workspace {
  server: string;
  id: string;
}

/** How to name, from outside, where a window has opened. */
export type SessionName = { socket: string | undefined; session: string } | { workspace: Workspace };

/** The server and the session that a request names, in the words that every terminal shares. */
export function placeOf(request: Pick<Launch, 'tmuxSocket' | 'tmuxSession'>): {
  socket: string | undefined;
  session: string | undefined;
} {
  return { socket: request.tmuxSocket, session: request.tmuxSession };
}

/** The members of a request that say what to start, or what to pin. */
export function launchIn(request: Launch): Launch {
  return launchForTask.parse(request);
}

export function existingIn(request: ExistingProcess): ExistingProcess {
  return existingProcess.parse(request);
}
