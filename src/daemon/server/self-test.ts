import { rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import { messageOf } from '../../../protocol/errors.ts';
import type { Kernel } from '../../identity/kernel.ts';
import { descriptorOf, dial, listen } from '../../transport/socket.ts';
import { daemonErrors } from '../wording/requests.ts';

function expectFact(what: string, actual: unknown, ...expected: unknown[]): void {
  if (!expected.includes(actual)) throw new Error(`it gave ${actual} for ${what}, which is ${expected[0]}`);
}

function checkOwnConnection(kernel: Kernel, socket: Socket): void {
  const { pid, uid, life } = kernel.peer(descriptorOf(socket));
  const again = kernel.open(process.pid);
  try {
    expectFact('our pid', pid, process.pid);
    expectFact('our uid', uid, process.geteuid?.());
    if (!life || life.hasExited() || kernel.exitProbe([life])()) throw new Error('it reports that this process has exited');
    expectFact('our incarnation', again?.incarnation, life.incarnation);
    // The command that started the daemon may exit at any moment, so accept the parent from before or after the look-up.
    const parentBefore = process.ppid;
    const [state, parent] = [kernel.state(pid), kernel.parentOf(pid)];
    for (const actual of [state?.parent, parent]) expectFact('our parent', actual, parentBefore, process.ppid);
    expectFact('our owner', kernel.details(pid).uid, uid);
    // The command line identifies shared hosts. A match also shows that the process table is this PID namespace's.
    if (state?.argv[0]?.split(' ')[0] !== process.title.split(' ')[0])
      throw new Error('it gave the wrong command line for this process');
  } finally {
    life?.close();
    again?.close();
  }
}

/** Tests the kernel back end by connecting to this process. A back end that misidentifies it would misidentify workers too. */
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
