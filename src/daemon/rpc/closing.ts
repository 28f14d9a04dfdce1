import type { WorkerRow } from '../../store/workers.ts';
import type { Requester } from '../context.ts';
import { isInReach } from '../views/rows.ts';
import type { Call } from './call.ts';

/** Runs `then` in a step, once each of these workers has closed or is behind a link that is down. */
export async function whenClosed<T>(
  call: Call,
  workerIds: string[],
  then: (actor: Requester, workers: WorkerRow[]) => T,
): Promise<T> {
  const { ctx, services } = call;
  const rows = (): WorkerRow[] => workerIds.flatMap((id) => ctx.store.workers.find(id) ?? []);
  const linkIds = [...new Set(rows().flatMap(({ remoteId }) => remoteId ?? []))];
  for (const linkId of linkIds) if (services.links.find(linkId)) await services.links.opened(linkId);
  return call.until([...workerIds, ...linkIds], undefined, (actor) =>
    rows().some((worker) => worker.closure === 'closing' && isInReach(ctx, worker)) ? undefined : then(actor, rows()),
  );
}
