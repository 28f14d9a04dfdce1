import { existsSync } from 'node:fs';
import type { AgentName } from '../../../protocol/agents.ts';
import { type Environment, type Home, resolveHome } from '../../home/paths.ts';
import { findProgram } from '../../home/programs.ts';
import { PROFILES } from '../../profiles/index.ts';
import { wiringFor } from '../../profiles/profile.ts';
import { quote } from '../../text/quote.ts';
import { planSetup } from '../setup/plan.ts';
import { launcherPath, readTrace } from '../setup/trace.ts';
import { type Check, failed, passed, warned } from './check.ts';

/** Nothing for an agent that is neither installed nor set up. */
export function checkSetup(agent: AgentName, home: Home, env: Environment): Check[] {
  const { title, setup } = PROFILES[agent];
  const wiring = wiringFor(home, env, false);
  const trace = readTrace(setup(wiring));
  const cure = `saidso setup ${agent}${trace?.coordinator ? ' --coordinator' : ''}`;
  if (!trace) {
    const isInstalled = findProgram(agent, env.PATH, '/');
    return isInstalled ? [warned(agent, `${title} is not set up. That matters only when you start it by hand.`, cure)] : [];
  }
  const gone = trace.saidso.find((word) => word.startsWith('/') && !existsSync(word));
  if (gone) return [failed(agent, `The set-up of ${title} runs ${gone}, which is gone.`, cure)];
  const asMade = { home: resolveHome(trace.home), env, coordinator: trace.coordinator, saidso: trace.saidso };
  const stale = planSetup(setup(asMade), asMade).edits.filter(({ before, after }) => before !== after);
  if (stale.length > 0)
    return [
      failed(agent, `The set-up of ${title} is damaged or out of date in ${stale.map(({ path }) => path).join(', ')}.`, cure),
    ];
  if (trace.home !== home.directory)
    return [warned(agent, `${title} is set up for the home ${trace.home}.`, `${cure} --home ${quote(home.directory)}`)];
  if (!trace.saidso.includes(launcherPath(setup(wiring))))
    return [warned(agent, `The set-up of ${title} will not outlast an upgrade of Node.`, cure)];
  return [passed(agent, `${title} is set up.`)];
}
