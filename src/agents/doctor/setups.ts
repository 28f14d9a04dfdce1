import { existsSync } from 'node:fs';
import type { AgentName } from '../../../protocol/agents.ts';
import { saidso } from '../../../protocol/commands.ts';
import { type Environment, type Home, resolveHome } from '../../home/paths.ts';
import { findProgram } from '../../home/programs.ts';
import { PROFILES } from '../../profiles/index.ts';
import { wiringFor } from '../../profiles/profile.ts';
import { planSetup } from '../setup/plan.ts';
import { readSetupRecord } from '../setup/record.ts';
import { type Check, failed, passed, warned } from './check.ts';

/** Returns no check for an agent that is neither installed nor set up. */
export function checkSetup(agent: AgentName, home: Home, env: Environment): Check[] {
  const { title, setup } = PROFILES[agent];
  const wiring = wiringFor(home, env, false);
  const record = readSetupRecord(setup(wiring));
  const flags = record?.coordinator ? ['--coordinator'] : [];
  const fix = saidso('setup', agent, flags);
  if (!record) {
    const isInstalled = findProgram(agent, env.PATH, '/');
    return isInstalled ? [warned(agent, `${title} is not set up. That matters only when you start it by hand.`, fix)] : [];
  }
  const gone = record.saidso.find((word) => word.startsWith('/') && !existsSync(word));
  if (gone) return [failed(agent, `The set-up of ${title} runs ${gone}, which is gone.`, fix)];

  const originalWiring = { ...record, home: resolveHome(record.home), env };
  const stale = planSetup(setup(originalWiring), originalWiring).edits.flatMap(({ path, before, after }) =>
    before === after ? [] : path,
  );
  if (stale.length > 0) return [failed(agent, `The set-up of ${title} is damaged or out of date in ${stale.join(', ')}.`, fix)];
  if (record.home !== home.directory)
    return [
      warned(agent, `${title} is set up for the home ${record.home}.`, saidso('setup', agent, flags, '--home', home.directory)),
    ];
  return [passed(agent, `${title} is set up.`)];
}
