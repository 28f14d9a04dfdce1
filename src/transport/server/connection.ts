import type { Disposable, Message, MessageConnection, MessageReader, MessageWriter } from 'vscode-jsonrpc';
import { createMessageConnection, RAL } from 'vscode-jsonrpc';

const NO_DISPOSE: Disposable = { dispose() {} };
const DONE = Promise.resolve();
const ignoreEvent = (): Disposable => NO_DISPOSE;

const queued: (() => void)[] = [];

/** Runs the queued callbacks, including any that they queue. */
function runQueued(): void {
  for (const callback of queued) callback();
  queued.length = 0;
}

// A minimal runtime for vscode-jsonrpc. The stock runtime handles one message per turn of the event loop. This one handles all
// received messages in one turn, so that they share a commit, and their replies wake a client only once.
RAL.install({
  console,
  timer: {
    setImmediate(callback: () => void): Disposable {
      if (queued.push(callback) === 1) setImmediate(runQueued);
      return NO_DISPOSE;
    },
    setTimeout(callback: () => void, delayMs: number): Disposable {
      const timer = setTimeout(callback, delayMs);
      return { dispose: () => clearTimeout(timer) };
    },
  },
} as unknown as RAL);

export interface Connection {
  rpc: MessageConnection;
  deliver(message: object): void;
}

/** A vscode-jsonrpc connection with our own reader and writer in place of its unbounded ones. */
export function createConnection(send: (message: Message) => void): Connection {
  let deliver: (message: Message) => void = () => {};
  const reader: MessageReader = {
    onError: ignoreEvent,
    onClose: ignoreEvent,
    onPartialMessage: ignoreEvent,
    listen(callback) {
      deliver = callback;
      return NO_DISPOSE;
    },
    dispose() {},
  };
  const writer: MessageWriter = {
    onError: ignoreEvent,
    onClose: ignoreEvent,
    write(message) {
      send(message);
      return DONE;
    },
    end() {},
    dispose() {},
  };
  // With a strategy that returns no promise, the library skips its bookkeeping of messages in flight.
  const rpc = createMessageConnection(reader, writer, undefined, {
    messageStrategy: { handleMessage: (message, next) => void next(message) },
  });
  rpc.listen();
  return { rpc, deliver: deliver as (message: object) => void };
}
