import { openRpcDocument } from '../../../protocol/openrpc.ts';
import { VERSION } from '../../../protocol/version.ts';
import type { Handlers } from '../call.ts';

let document: ReturnType<typeof openRpcDocument> | undefined;

export const daemonHandlers: Handlers<'daemon_status' | 'daemon_stop' | 'rpc.discover'> = {
  async daemon_status({ daemon, session }, { urgent = false }) {
    const { home, processes, connections, waiters, fitness } = daemon;
    const flaws = fitness.flawsFor(session.peerPid);
    return {
      pid: process.pid,
      version: VERSION,
      home: home.directory,
      identity: processes.kernel.host.identity,
      connections,
      parked: waiters.parked,
      flaws,
      wantsSuccessor: fitness.wantsSuccessor(session.peerPid, flaws, urgent),
    };
  },

  async daemon_stop({ daemon, actor }) {
    daemon.log.info({ peer: actor.pid }, 'asked to stop');
    setImmediate(daemon.requestShutdown);
    return { pid: process.pid };
  },

  'rpc.discover'(call) {
    document ??= openRpcDocument();
    const known = document;
    return call.step(() => known);
  },
};
