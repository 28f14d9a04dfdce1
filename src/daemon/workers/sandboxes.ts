// Detects whether an agent has its own sandbox, in which case its set-ups and checks must be confined too.

import { basename } from 'node:path';
import { agentNamed } from '../../../protocol/agents.ts';
import type { Options } from '../../../protocol/terms.ts';
import { PROFILES } from '../../profiles/index.ts';
import type { AgentLaunch } from '../../profiles/profile.ts';
import type { Ancestor } from '../../rules/process.ts';
import { programName } from '../../rules/process.ts';
import type { Actor, Context } from '../context.ts';
import { record } from '../ledger/record.ts';
import { teardownFor } from '../worktrees/confinement.ts';

type Place = Pick<AgentLaunch, 'env' | 'cwd' | 'origin'>;

/** Also recognises an agent that is given as a plain command. */
export function hasOwnSandbox({ agent, command = [] }: Options, place: Place): boolean {
  const name = agent ?? agentNamed(basename(command[0] ?? ''));
  return name !== undefined && (PROFILES[name].isSandboxed?.({ ...place, args: agent ? command : command.slice(1) }) ?? false);
}

/** Work in a worktree may run commit hooks and a `land-check`, even if it has no check of its own. */
export function hasScripts({ check, setup, worktree }: Options): boolean {
  return Boolean(check || setup || worktree);
}

export function needsSandbox(options: Options, isSandboxed: boolean): boolean {
  return options.confine ?? (isSandboxed && hasScripts(options));
}

/** `confine` is set if the worker's new task asks for confinement. */
export function markSandboxed(ctx: Context, actor: Actor, workerId: string, confine?: true): void {
  const { workers, worktrees, launches } = ctx.store;
  if (!workers.get(workerId).isSandboxed) record(ctx, actor, workerId, { type: 'sandboxed' });
  const row = worktrees.find(workerId);
  if (row?.teardown)
    worktrees.update(workerId, { teardown: teardownFor(ctx, row, { ...launches.of(workerId), ...(confine && { confine }) }) });
}

/** For a process that saidso did not launch as an agent. `name` is the agent that its hook reported. */
export function runsSandboxed(
  { processes: { kernel } }: Context,
  process: Ancestor,
  name: string = programName(process),
): boolean {
  const agent = agentNamed(name);
  if (!agent) return false;
  const command = process.argv.slice(
    Math.max(
      0,
      process.argv.findIndex((word) => basename(word).startsWith(agent)),
    ) + 1,
  );
  return hasOwnSandbox({ agent, command }, { env: kernel.environment(process.pid), cwd: kernel.details(process.pid).cwd ?? '/' });
}
