// Refuses token limits that cannot be enforced, and new work for a run that has reached a limit.

import { agentNamed } from '../../../protocol/agents.ts';
import type { RunOptions } from '../../../protocol/run-terms.ts';
import type { Options } from '../../../protocol/terms.ts';
import { listSome } from '../../git/paths.ts';
import { PROFILES } from '../../profiles/index.ts';
import { printsEvents } from '../../profiles/profile.ts';
import { countedTokens } from '../../rules/spending.ts';
import { usageOf } from '../../store/readings.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { meterOf } from '../agents/usage.ts';
import type { Context } from '../context.ts';
import { budgetOf, limitReachedBy } from '../views/spending.ts';
import { limitErrors } from '../wording/limits.ts';

interface Program {
  agent: string | undefined;
  /** Whether the agent's events go to a log. That needs a headless agent, with no output format set by the user. */
  hasEventLog: boolean;
}

function programWith(agent: string | undefined, isHeadless: boolean, args: string[] = []): Program {
  const name = agentNamed(agent);
  return { agent, hasEventLog: isHeadless && name !== undefined && printsEvents(PROFILES[name].stream, args) };
}

/** On a far host, a worker is headless unless it is given a tmux session. */
function programIn({ agent, command, background, host, tmuxSession }: Options): Program {
  return programWith(agent, background === true || (host !== undefined && tmuxSession === undefined), command);
}

export function programOf({ store }: Context, { id, pane, logFile }: WorkerRow): Program {
  return programWith(store.agents.of(id)?.name ?? undefined, pane === null && logFile !== null, store.launches.of(id)?.command);
}

function isMetered({ agent, hasEventLog }: Program): boolean {
  const meter = meterOf(agent);
  return meter !== undefined && (hasEventLog || !meter.needsLog);
}

export function canBeMetered(options: Options): boolean {
  return isMetered(programIn(options));
}

/** Refuses a token limit if usage cannot be read. Pass `program` for a worker that already exists. */
export function requireMetered(name: string, options: Options, program: Program = programIn(options)): void {
  if (options.tokenLimit && !isMetered(program)) throw limitErrors.unmetered(name, meterOf(program.agent) && program.agent);
}

export function requireWithinLimits(ctx: Context, runId: string): void {
  const run = ctx.store.runs.get(runId);
  const limit = limitReachedBy(ctx, run);
  if (limit) throw limitErrors.runReached(run, limit, budgetOf(ctx, run));
}

/**
 * Warns of tasks that a run's token limit cannot count. A plan may mix scripts and agents, so the limit is refused only if it
 * would count nothing.
 */
export function describeUnmetered(all: (Options & { name: string })[], isRefusable: boolean): string | undefined {
  const names = all.filter((options) => !canBeMetered(options)).map(({ name }) => name);
  if (names.length === 0) return undefined;
  if (isRefusable && names.length === all.length) throw limitErrors.nothingMetered();
  return `The run's token limit does not count these tasks, whose usage cannot be read: ${listSome(names)}.`;
}

/** A plan that is given to an idle run gets the full amount of each limit that it names, whatever earlier plans spent. */
export function renewBudget({ store: { runs } }: Context, runId: string, ...named: RunOptions[]): void {
  const run = runs.get(runId);
  if (run.workingSince !== null) return;
  if (named.some(({ timeLimitMs }) => timeLimitMs)) runs.update(runId, { timedFromMs: run.workedMs });
  if (named.some(({ tokenLimit }) => tokenLimit)) runs.update(runId, { countedFrom: countedTokens(usageOf(run)) });
}
