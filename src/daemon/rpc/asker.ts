// Turns what depends on the calling process into plain data, for an operation that may outlast it.

import { basename } from 'node:path';
import type { Placement } from '../../../protocol/placement.ts';
import { settingsOf } from '../../rules/surroundings.ts';
import type { Adder } from '../tasks/surroundings.ts';
import type { Asker } from '../workers/launching.ts';
import type { Call } from './call.ts';

type Given = { cwd?: string | undefined; env?: Asker['env'] | undefined };

/** What the request does not give is read from the calling process. */
export function askerOf({ ctx, actor: { pid, caller } }: Call, given: Given = {}): Asker {
  const { kernel } = ctx.processes;
  const { cwd, executable } = kernel.details(pid);
  const own = kernel.surroundings(pid);
  const parent = /^node/.test(basename(executable ?? '')) ? kernel.parentOf(pid) : null;
  return {
    cwd: given.cwd ?? cwd ?? '/',
    env: given.env ?? kernel.environment(pid),
    settings: own ? settingsOf(own, (parent && kernel.surroundings(parent)) || undefined) : undefined,
    chain: caller.chain,
  };
}

/** Like `askerOf`, but for a launch it throws if this daemon cannot give a worker the caller's surroundings. */
export function askerFor(call: Call, placement: Placement, given?: Given): Asker {
  if (!('existing' in placement)) call.services.fitness.requireFitToLaunch(call.actor.pid);
  return askerOf(call, given);
}

/** For tasks, which are launched when the caller may be long gone. */
export function adderOf(call: Call, env: Given['env']): Adder {
  const { cwd: _cwd, ...asker } = askerOf(call, { env });
  return { ...asker, standard: call.services.fitness.standardOf(call.actor.pid) };
}
