import { existsSync } from 'node:fs';
import type { AgentName } from '../../../protocol/agents.ts';
import { type Environment, type Home, resolveHome } from '../../home/paths.ts';
import { findProgram } from '../../home/programs.ts';
import { readConfig } from '../../profiles/config/file.ts';
import { mergeJson } from '../../profiles/config/json-merge.ts';
import { PROFILES } from '../../profiles/index.ts';
import { wiringFor } from '../../profiles/profile.ts';
import { quote } from '../../text/quote.ts';
import { planSetup } from '../setup/plan.ts';
import { EDITION, launcherPath, readTrace, type Trace } from '../setup/trace.ts';
import { type Check, failed, passed, warned } from './check.ts';

/** The files that no longer have all that was added to them. */
function incompleteFiles({ json }: Trace): string[] {
  return Object.entries(json).flatMap(([path, { added }]) => {
    const text = readConfig(path)?.text ?? '';
    return mergeJson(text, added, path).text === text ? [] : path;
  });
}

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
  const isOld = (trace.edition ?? 1) < EDITION;
  const asMade = { ...trace, home: resolveHome(trace.home), env };
  const stale = isOld
    ? incompleteFiles(trace)
    : planSetup(setup(asMade), asMade).edits.flatMap(({ path, before, after }) => (before === after ? [] : path));
  if (stale.length > 0) return [failed(agent, `The set-up of ${title} is damaged or out of date in ${stale.join(', ')}.`, cure)];
  if (isOld)
    return [warned(agent, `The set-up of ${title} is from an earlier release. It works, and a new one does more.`, cure)];
  if (trace.home !== home.directory)
    return [warned(agent, `${title} is set up for the home ${trace.home}.`, `${cure} --home ${quote(home.directory)}`)];
  if (!trace.saidso.includes(launcherPath(setup(wiring))))
    return [warned(agent, `The set-up of ${title} will not outlast an upgrade of Node.`, cure)];
  return [passed(agent, `${title} is set up.`)];
}
