import type { WorkerRow } from '../../store/workers.ts';
import type { FarPlacement } from '../links/home/placing.ts';
import { farPlacer } from '../links/home/placing.ts';
import type { Placer } from '../workers/hiring.ts';
import { localPlacer } from '../workers/hiring.ts';
import type { Asker } from '../workers/launching.ts';
import { askerFor } from './asker.ts';
import type { Call } from './call.ts';

export type WantedPlacement = Omit<FarPlacement, 'needs'>;

/** `env` is for a restart. A launch brings its own. */
export function placerFor(call: Call, link: Placer['link'], wanted: WantedPlacement, env?: Asker['env']): Placer {
  const { ctx, services, needs } = call;
  const { placement } = wanted;
  if (link) return farPlacer(ctx, services.links, link, { ...wanted, needs });
  return localPlacer(ctx, askerFor(call, placement, 'launch' in placement ? placement.launch : { env }), placement);
}

export function linkOf({ remoteId, host }: WorkerRow): Placer['link'] {
  return remoteId === null ? null : { id: remoteId, name: host };
}
