import type { Disposable, Message, MessageConnection, MessageReader, MessageWriter } from 'vscode-jsonrpc';
import { createMessageConnection, RAL } from 'vscode-jsonrpc';

const NOTHING: Disposable = { dispose() {} };
const DONE = Promise.resolve();
const never = (): Disposable => NOTHING;

const due: (() => void)[] = [];

/** Runs the queued callbacks, including any that they queue. */
function runDue(): void {
  for (const callback of due) callback();
  due.length = 0;
}

// The connection needs only these parts of a runtime. Its stock one takes one message for each turn of the event loop. Here
// all that has been read runs together: it shares a commit, and its replies leave in one burst, which wakes a client once.
RAL.install({
  console,
  timer: {
    setImmediate(callback: () => void): Disposable {
      if (due.push(callback) === 1) setImmediate(runDue);
      return NOTHING;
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
    onError: never,
    onClose: never,
    onPartialMessage: never,
    listen(callback) {
      deliver = callback;
      return NOTHING;
    },
    dispose() {},
  };
  const writer: MessageWriter = {
    onError: never,
    onClose: never,
    write(message) {
      send(message);
      return DONE;
    },
    end() {},
    dispose() {},
  };
  // A strategy that returns no promise spares each message the library's count of those in flight.
  const rpc = createMessageConnection(reader, writer, undefined, {
    messageStrategy: { handleMessage: (message, next) => void next(message) },
  });
  rpc.listen();
  return { rpc, deliver: deliver as (message: object) => void };
}
