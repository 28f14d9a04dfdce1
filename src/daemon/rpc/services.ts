import type { Undelivered } from '../access/undelivered.ts';
import type { Recaps } from '../agents/recaps.ts';
import type { Sleepers } from '../agents/sleepers.ts';
import type { Transcripts } from '../agents/transcripts.ts';
import type { Checkouts } from '../checks/checkouts.ts';
import type { InboundLinks } from '../links/far/inbound.ts';
import type { OutboundLinks } from '../links/home/links.ts';
import type { Fitness } from '../workers/fitness.ts';
import type { Owners } from '../workers/owners.ts';
import type { Stops } from '../workers/stopping.ts';

/** The parts that only handlers reach, and hand to an operation that needs one. */
export interface Services {
  readonly links: OutboundLinks;
  readonly inbound: InboundLinks;
  readonly sleepers: Sleepers;
  readonly recaps: Recaps;
  readonly transcripts: Transcripts;
  readonly stops: Stops;
  readonly owners: Owners;
  readonly checkouts: Checkouts;
  readonly fitness: Fitness;
  readonly undelivered: Undelivered;
  readonly server: { connections: number; parked(): number; stop(): void };
}
