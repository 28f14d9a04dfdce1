import type { Socket } from 'node:net';
import { SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { Exchange } from '../transport/exchange.ts';
import { FrameBudget } from '../transport/intake.ts';
import { turnAway } from '../transport/replies.ts';
import { descriptorOf } from '../transport/socket.ts';
import type { Daemon } from './daemon.ts';
import { answer, toCallerError } from './requests.ts';
import { Session } from './session.ts';

function openSession(daemon: Daemon, socket: Socket): Session {
  if (daemon.connections >= LIMITS.connections) {
    throw new SaidsoError(
      'limit_exceeded',
      `The daemon has ${LIMITS.connections} connections open.`,
      'Close some, and try again.',
    );
  }
  const peer = daemon.processes.kernel.peer(descriptorOf(socket));
  try {
    if (peer.uid === process.geteuid?.()) return new Session(daemon, peer, daemon.sharedHosts());
    daemon.log.warn({ uid: peer.uid, peer: peer.pid }, 'refused another user');
    throw new SaidsoError(
      'denied',
      `Access denied: this daemon serves another user than uid ${peer.uid}.`,
      'Use a home of your own.',
    );
  } catch (error) {
    peer.life?.close();
    throw error;
  }
}

export function acceptor(daemon: Daemon): (socket: Socket) => void {
  const budget = new FrameBudget();
  return (socket) => {
    try {
      daemon.store.db.requireInPlace();
      const session = openSession(daemon, socket);
      daemon.links.meetCaller(session);
      const exchange: Exchange = new Exchange(socket, budget, (method, params, token) =>
        answer({ daemon, session, outflow: exchange.outflow, token }, method, params),
      );
      daemon.connections++;
      socket.on('close', () => {
        daemon.connections--;
        session.close();
        daemon.undelivered.release(session);
      });
    } catch (error) {
      turnAway(socket, toCallerError(daemon, 'accept', error));
    }
  };
}
