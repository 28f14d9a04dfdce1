// Turns `--agent` into a command line, on the host where it will run.

import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { type AgentName, wakesForMail } from '../../../protocol/agents.ts';
import type { Launch, Workspace } from '../../../protocol/placement.ts';
import type { Environment, Home } from '../../home/paths.ts';
import { findProgram } from '../../home/programs.ts';
import { PROFILES, supportsMcpHooks } from '../../profiles/index.ts';
import { wiringFor } from '../../profiles/profile.ts';
import type { StoredLaunch } from '../../store/launches.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import { homeFlag } from '../views/brief.ts';
import { processErrors } from '../wording/workers.ts';

export interface LaunchedAgent {
  name: AgentName;
  session: string | null;
}

interface Command {
  command: string[];
  env: Record<string, string>;
  agent?: LaunchedAgent;
}

/** Other users can read a process's arguments, so the prompt only points to the task. */
function promptFor(home: Home, agent: AgentName, { dispatch, background }: Launch): string {
  const read = (flag: string, param: string): string =>
    `call the saidso MCP tool brief with ${param}, or run: saidso brief ${flag}${homeFlag(home)}`;
  if (dispatch)
    return `You are a saidso worker. Do your task and report on it, as your brief says. To read the brief, ${read(`--dispatch ${dispatch}`, `dispatch ${dispatch}`)}`;
  if (wakesForMail(agent) && !background)
    return 'You are a saidso worker with no task yet. End your turn: you will be woken when you have one.';
  return `You are a saidso worker with no task yet. Until you have one, ${read('--wait', 'wait true')}`;
}

/** Each agent sets one of these variables in the shell that runs its tools. */
const TOOL_SHELL_VARIABLES = [
  'CLAUDECODE',
  'CODEX_CI',
  'CODEX_THREAD_ID',
  'CODEX_SANDBOX',
  'GEMINI_CLI',
  'OPENCODE',
  'PI_CODING_AGENT',
  'AI_AGENT',
];

/**
 * The variables to unset when one agent's tool launches another agent in a window. A tool's shell sets them to mark itself as
 * non-interactive. Nothing is unset for a launch from a person's shell.
 */
function unsetForWindow(env: Record<string, string>): Environment {
  return TOOL_SHELL_VARIABLES.some((name) => name in env) ? { CI: undefined, NO_COLOR: undefined, CODEX_CI: undefined } : {};
}

/** `resume` is the id of an agent's earlier session. `workspace` is where the worker's tab opened last time. */
export type LaunchOrder = Launch &
  Pick<StoredLaunch, 'port' | 'install'> & { resume?: string | undefined; workspace?: Workspace | undefined };

export async function commandOf(
  home: Home,
  launch: LaunchOrder,
  cwd: string,
  env: Record<string, string>,
  worktree: WorktreeRow | undefined,
): Promise<Command> {
  const { agent: name, command = [], coordinator = false, background = false } = launch;
  if (name === undefined) {
    if (command.length > 0) return { command, env };
    throw processErrors.nothingToStart();
  }
  const profile = PROFILES[name];
  if (!findProgram(name, env.PATH, cwd)) throw processErrors.noAgent(name, profile.title);
  const prompt = promptFor(home, name, launch);
  const plan = await profile.launch({
    ...wiringFor(home, env, coordinator),
    hooksByMcp: await supportsMcpHooks(name, env, cwd),
    cwd,
    prompt,
    headless: background,
    args: command,
    session: randomUUID(),
    resume: launch.resume,
    model: launch.model,
    check: launch.check,
    origin: worktree && join(worktree.origin, worktree.subfolder),
  });
  const variables = Object.entries({ ...env, ...(!background && unsetForWindow(env)), ...plan.env }).filter(
    (entry): entry is [string, string] => entry[1] !== undefined,
  );
  return { command: [name, ...plan.args], env: Object.fromEntries(variables), agent: { name, session: plan.session ?? null } };
}
