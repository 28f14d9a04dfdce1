// Keeps a Mac from idle sleep while a run has work that needs no person.
import { keepAwakeWhile } from '../../process/awake.ts';
import type { RunRow } from '../../store/runs.ts';
import type { Context } from '../context.ts';

const DEBOUNCE_MS = 1000;

/** A task that waits for a usage limit is queued, and needs the machine awake when the limit resets. */
function hasWork({ store: { runs, tasks, dispatches, landings } }: Context): boolean {
  const isBusy = ({ id }: RunRow): boolean =>
    dispatches.hasAtWork(id) ||
    (tasks.count(id, ['queued']) + tasks.queuedUnplanned(id).length > 0 && runs.settingsOf(id).jobs > 0);
  return (
    runs.atWork().some(isBusy) ||
    landings.queues().some((queue) => landings.inQueue(queue).some(({ state }) => state !== 'blocked'))
  );
}

export function keepAwakeForWork(ctx: Context, platform: string = process.platform): void {
  if (platform !== 'darwin') return;
  let release: (() => void) | undefined;
  let timer: NodeJS.Timeout | undefined;
  const update = (): void => {
    timer = undefined;
    if (hasWork(ctx)) release ??= keepAwakeWhile(process.pid, platform);
    else {
      release?.();
      release = undefined;
    }
  };
  for (const notice of ['news', 'tasks', 'landings'] as const)
    ctx.notices.on(notice, () => {
      if (!timer) timer = setTimeout(update, DEBOUNCE_MS);
    });
  update();
}
