import type { daemonMethods } from '../../../protocol/methods/daemon.ts';
import { openRpcDocument } from '../../../protocol/openrpc.ts';
import { FEATURES, VERSION } from '../../../protocol/version.ts';
import type { Handlers } from '../rpc/call.ts';

let document: ReturnType<typeof openRpcDocument> | undefined;

export const daemonHandlers: Handlers<keyof typeof daemonMethods> = {
  async daemon_status({ ctx, services: { server, eligibility }, actor }, { urgent = false }) {
    const flaws = eligibility.flawsFor(actor.pid);
    return {
      pid: process.pid,
      version: VERSION,
      features: [...FEATURES],
      home: ctx.home.directory,
      identity: ctx.processes.kernel.host.identity,
      connections: server.connections,
      parked: server.parked(),
      flaws,
      wantsSuccessor: eligibility.wantsSuccessor(actor.pid, flaws, urgent),
    };
  },

  async daemon_stop({ ctx, services, actor }) {
    ctx.log.info({ peer: actor.pid }, 'asked to stop');
    setImmediate(services.server.stop);
    return { pid: process.pid };
  },

  'rpc.discover'(call) {
    document ??= openRpcDocument();
    const known = document;
    return call.step(() => known);
  },
};
