import type { Undelivered } from '../access/undelivered.ts';
import type { IdleWaits } from '../agents/idle-waits.ts';
import type { Recaps } from '../agents/recaps.ts';
import type { Transcripts } from '../agents/transcripts.ts';
import type { Checkouts } from '../checks/checkouts.ts';
import type { InboundLinks } from '../links/far/inbound.ts';
import type { OutboundLinks } from '../links/home/links.ts';
import type { CoordinatorWatcher } from '../workers/coordinator-watcher.ts';
import type { LaunchEligibility } from '../workers/launch-eligibility.ts';
import type { Stops } from '../workers/stopping.ts';

/** The daemon's parts that only handlers can reach. A handler passes one to an operation that needs it. */
export interface Services {
  readonly links: OutboundLinks;
  readonly inbound: InboundLinks;
  readonly idleWaits: IdleWaits;
  readonly recaps: Recaps;
  readonly transcripts: Transcripts;
  readonly stops: Stops;
  readonly owners: CoordinatorWatcher;
  readonly checkouts: Checkouts;
  readonly eligibility: LaunchEligibility;
  readonly undelivered: Undelivered;
  readonly server: { connections: number; parked(): number; stop(): void };
}
