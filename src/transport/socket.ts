import { createConnection, createServer, type Server, type Socket } from 'node:net';

// The default backlog refuses a third of a thousand simultaneous connects.
const BACKLOG = 4096;

export function dial(path: string): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const socket = createConnection(path);
    socket.once('error', reject).once('connect', () => resolve(socket));
  });
}

/** Sets the umask around the bind, so that other users never have access to the socket. */
export function listen(path: string, onConnection: (socket: Socket) => void): Promise<Server> {
  return new Promise((resolve, reject) => {
    const server = createServer({ allowHalfOpen: true }, onConnection).once('error', reject);
    const umask = process.umask(0o177);
    server.listen({ path, backlog: BACKLOG }, () => resolve(server));
    process.umask(umask);
  });
}

/** Node has no public API for a socket's descriptor. The descriptor is closed when the socket is destroyed. */
export function descriptorOf(socket: Socket): number {
  return (socket as unknown as { _handle: { fd: number } })._handle.fd;
}
