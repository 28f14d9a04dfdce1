import type { Invocation } from '../invocation.ts';
import { GRACE_OPTION } from '../options.ts';
import { renderClose } from '../render/changes.ts';
import { RUN_OPTION, type Verb } from '../verb.ts';

async function close(args: Invocation): Promise<number> {
  const choice = { names: args.operands, finished: args.has('finished'), all: args.has('all') };
  if ([choice.names.length > 0, choice.finished, choice.all].filter(Boolean).length !== 1)
    throw args.usageError('close needs one of NAME…, --finished and --all.');
  const params = { ...choice, force: args.has('force'), graceMs: args.durationMs('grace'), run: args.value('run') };
  const result = await args.call('close', params);
  args.print(result, renderClose);
  // Only a local worker that is still open is a failure. The close of one on another host may just be queued.
  return result.workers.some(({ presence, host }) => host === null && (presence === 'present' || presence === 'exited')) ? 1 : 0;
}

export const closeVerb: Verb = {
  name: 'close',
  summary: 'End workers and close their panes, keeping their output',
  operands: ['[NAME…]'],
  options: {
    finished: { help: 'Every worker whose newest dispatch has ended' },
    all: { help: 'Every worker of the run' },
    force: { help: 'Stop or abandon an active dispatch first' },
    ...GRACE_OPTION,
    ...RUN_OPTION,
  },
  example: 'saidso close --finished',
  run: close,
};
