import type { outputMethods } from '../../../protocol/methods/output.ts';
import { readableWorker } from '../access/lookup.ts';
import { refuseWorkers } from '../access/ownership.ts';
import { linkTo } from '../links/home/orders.ts';
import type { Handlers } from '../rpc/call.ts';
import { workerView } from '../views/rows.ts';
import { focusPane, readOutput } from '../workers/output.ts';

export const outputHandlers: Handlers<keyof typeof outputMethods> = {
  async output(call, { name, run, ...range }) {
    const { ctx, services } = call;
    const worker = await call.step((actor) => readableWorker(ctx, actor, { name, run }));
    const link = await linkTo(services.links, worker);
    const output = await (link ? link.request('relay_output', { worker: worker.id, ...range }) : readOutput(ctx, worker, range));
    // Runs as a step to apply backpressure to a client that is not reading.
    return call.step(() => output);
  },

  async attach(call, params) {
    const { ctx, services } = call;
    const worker = await call.step((actor) => {
      const found = readableWorker(ctx, actor, params);
      if (!actor.caller.runs.includes(found.runId)) refuseWorkers(ctx, actor, 'take the focus');
      return found;
    });
    const link = await linkTo(services.links, worker);
    const focus = await (link
      ? link.request('relay_focus', { worker: worker.id })
      : focusPane(ctx, worker, call.actor.caller.chain));
    return { ...focus, worker: workerView(ctx, worker) };
  },
};
