import type { Socket } from 'node:net';
import { LIMITS } from '../../../protocol/limits.ts';
import { Exchange } from '../../transport/server/exchange.ts';
import { FrameBudget } from '../../transport/server/intake.ts';
import { rejectConnection } from '../../transport/server/replies.ts';
import { descriptorOf } from '../../transport/socket.ts';
import type { Context } from '../context.ts';
import type { Origin } from '../rpc/call.ts';
import { Connection } from '../rpc/connection.ts';
import type { Services } from '../rpc/services.ts';
import { requestErrors } from '../wording/requests.ts';
import { toCallerError } from './failures.ts';
import { answer } from './route.ts';

function openConnection(ctx: Context, { server }: Services, socket: Socket): Connection {
  if (server.connections >= LIMITS.connections) throw requestErrors.tooManyConnections();
  const peer = ctx.processes.kernel.peer(descriptorOf(socket));
  try {
    if (peer.uid === process.geteuid?.()) return new Connection(ctx, peer, ctx.sharedHosts());
    ctx.log.warn({ uid: peer.uid, peer: peer.pid }, 'refused another user');
    throw requestErrors.otherUser(peer.uid);
  } catch (error) {
    peer.life?.close();
    throw error;
  }
}

export function connectionHandler(ctx: Context, services: Services): (socket: Socket) => void {
  const budget = new FrameBudget();
  return (socket) => {
    try {
      ctx.store.db.requireInPlace();
      const connection = openConnection(ctx, services, socket);
      const exchange = new Exchange(socket, budget, (method, params, token) => answer(origin, method, params, token));
      const origin: Origin = { ctx, services, connection, outflow: exchange.outflow };
      services.server.connections++;
      socket.on('close', () => {
        services.server.connections--;
        connection.close();
        services.undelivered.release(connection);
      });
      services.links.noteCallerSshAgent(connection.pid);
    } catch (error) {
      rejectConnection(socket, toCallerError(ctx, 'accept', error));
    }
  };
}
