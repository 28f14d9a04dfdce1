import { existsSync } from 'node:fs';
import type { AgentName } from '../../../protocol/agents.ts';
import type { Home } from '../../home/paths.ts';
import { findProgram } from '../../home/programs.ts';
import { PROFILES } from '../../profiles/index.ts';
import type { Environment } from '../../profiles/profile.ts';
import { planSetup } from '../setup/plan.ts';
import { readTrace } from '../setup/trace.ts';
import { type Check, failed, passed, warned } from './check.ts';

/** Nothing for an agent that is neither installed nor set up. */
export function checkSetup(agent: AgentName, home: Home, env: Environment): Check[] {
  const { title, setup } = PROFILES[agent];
  const trace = readTrace(setup({ home, env, coordinator: false }));
  if (!trace && !findProgram(agent, env.PATH, '/')) return [];
  const coordinator = trace?.coordinator ?? false;
  const cure = `saidso setup ${agent}${coordinator ? ' --coordinator' : ''}`;
  const stale = planSetup(setup({ home, env, coordinator }), coordinator).edits.filter(({ before, after }) => before !== after);
  if (stale.length === 0) return [passed(agent, `${title} is set up.`)];
  if (!trace) return [warned(agent, `${title} is not set up. That matters only when you start it by hand.`, cure)];
  const paths = stale.map(({ path }) => (existsSync(path) ? path : `${path} (missing)`));
  return [failed(agent, `The set-up of ${title} does not fit this saidso and this home: ${paths.join(', ')}.`, cure)];
}
