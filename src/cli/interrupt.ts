import { constants } from 'node:os';
import type { Advice } from '../../protocol/commands.ts';
import { SaidsoError } from '../../protocol/errors.ts';
import { reportFailure } from './execute.ts';
import { write } from './streams.ts';

/** For a verb that only waits: on Ctrl-C or SIGTERM, prints that the work goes on, and exits. */
export function onInterrupt(message: string, next: Advice, cleanUp?: () => void): void {
  for (const signal of ['SIGINT', 'SIGTERM'] as const)
    process.once(signal, () => {
      cleanUp?.();
      if (process.stderr.isTTY) write(2, '\n');
      reportFailure(new SaidsoError('cancelled', message, next), process.argv);
      process.exit(128 + constants.signals[signal]);
    });
}
