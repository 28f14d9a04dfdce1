// Captures the calling process's folder, variables and limits as plain data, for an operation that may outlive the process.

import { basename } from 'node:path';
import type { Placement } from '../../../protocol/placement.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import { settingsOf } from '../../rules/process-limits.ts';
import type { Uplink } from '../links/home/uplink.ts';
import type { Call } from './call.ts';

type Given = { cwd?: string | undefined; env?: CallerEnvironment['env'] | undefined };

/** Anything that the request does not give is read from the calling process. */
export function callerOf({ ctx, actor: { pid, caller } }: Call, given: Given = {}): CallerEnvironment {
  const { kernel } = ctx.processes;
  const { cwd, executable } = kernel.details(pid);
  const own = kernel.limits(pid);
  const parent = /^node/.test(basename(executable ?? '')) ? kernel.parentOf(pid) : null;
  return {
    cwd: given.cwd ?? cwd ?? '/',
    env: given.env ?? kernel.environment(pid),
    settings: own ? settingsOf(own, (parent && kernel.limits(parent)) || undefined) : undefined,
    chain: caller.chain,
  };
}

/** Adds the caller's limits, because a planned task may be launched long after the caller has gone. */
export function callerWithLimitsOf(call: Call, env: Given['env']): CallerEnvironment {
  return { ...callerOf(call, { env }), limits: call.services.eligibility.limitsOf(call.actor.pid) };
}

/** Refuses a launch on this host if the daemon's limits are worse than the caller's, because the worker would inherit them. */
export function requireEligibleFor({ services, actor }: Call, placement: Placement | undefined, link?: Uplink): void {
  if (placement && !link && !('existing' in placement)) services.eligibility.requireEligible(actor.pid);
}
