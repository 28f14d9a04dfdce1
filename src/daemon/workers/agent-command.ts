// Turns `--agent` into a command line, on the host where it will run.

import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { type AgentName, wakesForMail } from '../../../protocol/agents.ts';
import type { Launch, Workspace } from '../../../protocol/placement.ts';
import type { Environment, Home } from '../../home/paths.ts';
import { findProgram } from '../../home/programs.ts';
import { PROFILES, takesHooksByMcp } from '../../profiles/index.ts';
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

/** Arguments are public, so the prompt only points to the task. */
function promptFor(home: Home, agent: AgentName, { dispatch, background }: Launch): string {
  const read = (flag: string, param: string): string =>
    `call the saidso MCP tool brief with ${param}, or run: saidso brief ${flag}${homeFlag(home)}`;
  if (dispatch)
    return `You are a saidso worker. Do your task and report on it, as your brief says. To read the brief, ${read(`--dispatch ${dispatch}`, `dispatch ${dispatch}`)}`;
  if (wakesForMail(agent) && !background)
    return 'You are a saidso worker with no task yet. End your turn: you will be woken when you have one.';
  return `You are a saidso worker with no task yet. Until you have one, ${read('--wait', 'wait true')}`;
}

/** Each agent marks the shell of its tools with one of these. */
const TOOL_SHELL_MARKS = [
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
 * The variables to unset for an agent that is launched in a window from another agent's tool. That tool's shell sets them to say
 * that nobody is watching. From a person's own shell, nothing is unset.
 */
function forWindow(env: Record<string, string>): Environment {
  return TOOL_SHELL_MARKS.some((name) => name in env) ? { CI: undefined, NO_COLOR: undefined, CODEX_CI: undefined } : {};
}

/** `resume` is the id of an agent's earlier session, and `workspace` is where a tab opened before. */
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
    hooksByMcp: await takesHooksByMcp(name, env, cwd),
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
  const variables = Object.entries({ ...env, ...(!background && forWindow(env)), ...plan.env }).filter(
    (entry): entry is [string, string] => entry[1] !== undefined,
  );
  return { command: [name, ...plan.args], env: Object.fromEntries(variables), agent: { name, session: plan.session ?? null } };
}
