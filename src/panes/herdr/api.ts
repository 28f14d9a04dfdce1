// herdr's socket API: one request for each connection, as a line of JSON.

import { once } from 'node:events';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import * as z from 'zod';
import { messageOf, SaidsoError } from '../../../protocol/errors.ts';
import type { Kernel } from '../../identity/kernel.ts';
import { descriptorOf, dial } from '../../transport/socket.ts';

/** herdr itself gives up after 5 s. */
const TIMEOUT_MS = 6000;

const id = z.string().min(1);

/**
 * The fields that saidso reads. Ids are required, because herdr treats a missing id in a request as the focused pane or
 * workspace.
 */
const RESULTS = {
  'pane.list': z.object({ panes: z.array(z.object({ pane_id: id, workspace_id: id })) }),
  'pane.process_info': z.object({ process_info: z.object({ pane_id: id, shell_pid: z.int().nullish() }) }),
  'layout.apply': z.object({ layout: z.object({ workspace_id: id, focused_pane_id: id }) }),
  'pane.read': z.object({ read: z.object({ text: z.string(), truncated: z.boolean().default(false) }) }),
  'pane.send_input': z.object({}),
  'pane.send_keys': z.object({}),
  'pane.focus': z.object({}),
  'pane.close': z.object({}),
};

const failure = z.object({ error: z.object({ code: z.string(), message: z.string() }) });

type Method = keyof typeof RESULTS;

function failed(why: string): SaidsoError {
  return new SaidsoError('launch_failed', why, 'Check that herdr 0.7 or later is running, or use --background.');
}

/** The pid of the process that listens at the other end of the socket. */
export function listenerOf(kernel: Kernel, socket: Socket): number {
  const { pid, life } = kernel.peer(descriptorOf(socket));
  life?.close();
  return pid;
}

export class HerdrServer {
  readonly pid: number;
  readonly socket: string;
  readonly #kernel: Kernel;

  constructor(kernel: Kernel, pid: number, socket: string) {
    this.#kernel = kernel;
    this.pid = pid;
    this.socket = socket;
  }

  /** Rejects with `not_found` if the pane or the workspace is gone. */
  async call<M extends Method>(method: M, params: object): Promise<z.infer<(typeof RESULTS)[M]>> {
    const reply = await this.#exchange({ id: 'saidso', method, params }).catch((error) => {
      throw error instanceof SaidsoError
        ? error
        : failed(`herdr (pid ${this.pid}) did not answer ${method}: ${messageOf(error)}.`);
    });
    const refusal = failure.safeParse(reply).data?.error;
    if (refusal?.code.endsWith('not_found'))
      throw new SaidsoError('not_found', `herdr says: ${refusal.message}.`, 'herdr pane list');
    if (refusal) throw failed(`herdr refused ${method}: ${refusal.message}.`);
    const result = RESULTS[method].safeParse((reply as { result?: unknown } | null)?.result);
    if (!result.success) throw failed(`herdr's answer to ${method} cannot be read.`);
    return result.data as z.infer<(typeof RESULTS)[M]>;
  }

  async #exchange(request: object): Promise<unknown> {
    const socket = await dial(this.socket);
    const timer = setTimeout(() => socket.destroy(new Error('it took too long')), TIMEOUT_MS);
    try {
      // If another server has taken this socket's path, the same ids would name other panes.
      const listener = listenerOf(this.#kernel, socket);
      if (listener !== this.pid)
        throw failed(`${this.socket} belongs to another server (pid ${listener}) than herdr pid ${this.pid}.`);
      const lines = createInterface({ input: socket });
      socket.write(`${JSON.stringify(request)}\n`);
      const [line] = await Promise.race([once(lines, 'line'), once(lines, 'close')]);
      return JSON.parse(line ?? '');
    } finally {
      clearTimeout(timer);
      socket.destroy();
    }
  }
}
