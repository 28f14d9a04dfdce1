import { rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import { messageOf } from '../../../protocol/errors.ts';
import type { Kernel } from '../../identity/kernel.ts';
import { descriptorOf, dial, listen } from '../../transport/socket.ts';
import { daemonErrors } from '../wording/requests.ts';

function expectFact(what: string, told: unknown, ...truths: unknown[]): void {
  if (!truths.includes(told)) throw new Error(`it gave ${told} for ${what}, which is ${truths[0]}`);
}

function checkOwnConnection(kernel: Kernel, socket: Socket): void {
  const { pid, uid, life } = kernel.peer(descriptorOf(socket));
  const again = kernel.open(process.pid);
  try {
    expectFact('our pid', pid, process.pid);
    expectFact('our uid', uid, process.geteuid?.());
    if (!life || life.hasExited() || kernel.exitProbe([life])()) throw new Error('it takes this process for gone');
    expectFact('our incarnation', again?.incarnation, life.incarnation);
    // The command that started us may exit at any moment, so the parent is right if it matches before or after.
    const parentBefore = process.ppid;
    const [state, parent] = [kernel.state(pid), kernel.parentOf(pid)];
    for (const told of [state?.parent, parent]) expectFact('our parent', told, parentBefore, process.ppid);
    expectFact('our owner', kernel.details(pid).uid, uid);
    // The title tells shared hosts apart, and shows that the process table is that of our own PID namespace.
    if (state?.argv[0]?.split(' ')[0] !== process.title.split(' ')[0]) throw new Error('it gave another command line than ours');
  } finally {
    life?.close();
    again?.close();
  }
}

/** Calls ourselves through a real socket. A back end that is wrong about this process would be wrong about workers. */
export async function testKernel(kernel: Kernel, socketPath: string): Promise<void> {
  rmSync(socketPath, { force: true });
  let onConnection: (socket: Socket) => void = () => {};
  const accepted = new Promise<Socket>((resolve) => {
    onConnection = resolve;
  });
  const server = await listen(socketPath, (socket) => onConnection(socket));
  const [near, far] = await Promise.all([dial(socketPath), accepted]).finally(() => server.close());
  try {
    checkOwnConnection(kernel, far);
  } catch (error) {
    throw daemonErrors.failedSelfTest(messageOf(error));
  } finally {
    near.destroy();
    far.destroy();
  }
}
