// Turns `--agent` into a command line, on the host where it will run.

import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { AgentName } from '../../../protocol/agents.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Launch } from '../../../protocol/placement.ts';
import type { Home } from '../../home/paths.ts';
import { findProgram } from '../../home/programs.ts';
import { PROFILES } from '../../profiles/index.ts';
import { wiringFor } from '../../profiles/profile.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import { homeFlag } from '../dispatches/brief.ts';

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
  const { hasMcp, canBeWoken } = PROFILES[agent];
  const read = (flag: string, param: string): string =>
    `${hasMcp ? `call the saidso MCP tool brief with ${param}, or ` : ''}run: saidso brief ${flag}${homeFlag(home)}`;
  if (dispatch)
    return `You are a saidso worker. Do your task and report on it, as your brief says. To read the brief, ${read(`--dispatch ${dispatch}`, `dispatch ${dispatch}`)}`;
  if (canBeWoken && !background)
    return 'You are a saidso worker with no task yet. End your turn: you will be woken when you have one.';
  return `You are a saidso worker with no task yet. Until you have one, ${read('--wait', 'wait true')}`;
}

/** `resume` is the id of an agent's earlier session. */
export type LaunchOrder = Launch & { resume?: string | undefined };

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
    throw new SaidsoError('invalid_params', 'There is nothing to start.', 'Give a command, or an agent.');
  }
  const profile = PROFILES[name];
  if (!findProgram(name, env.PATH, cwd))
    throw new SaidsoError(
      'not_found',
      `The command ${name} was not found.`,
      `Install ${profile.title}, and put it on your PATH.`,
    );
  const prompt = promptFor(home, name, launch);
  const plan = await profile.launch({
    ...wiringFor(home, env, coordinator),
    cwd,
    prompt,
    headless: background,
    args: command,
    session: randomUUID(),
    resume: launch.resume,
    origin: worktree && join(worktree.origin, worktree.subfolder),
  });
  const variables = Object.entries({ ...env, ...plan.env }).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return { command: [name, ...plan.args], env: Object.fromEntries(variables), agent: { name, session: plan.session ?? null } };
}
