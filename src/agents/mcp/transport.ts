import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { serializeMessage } from '@modelcontextprotocol/sdk/shared/stdio.js';
import type { JSONRPCMessage, RequestId } from '@modelcontextprotocol/sdk/types.js';

/** Runs a callback once a reply has been written. The SDK's own transport does not say when that is. */
export class AcknowledgingTransport extends StdioServerTransport {
  /** Resolves once every reply written so far has been acknowledged. */
  acknowledged: Promise<unknown> = Promise.resolve();
  readonly #pending = new Map<RequestId, () => Promise<unknown>>();

  /** The SDK sends no reply to a request that was cancelled, and then nothing is acknowledged. */
  afterReply(id: RequestId, signal: AbortSignal, acknowledge: () => Promise<unknown>): void {
    if (signal.aborted) return;
    this.#pending.set(id, acknowledge);
    signal.addEventListener('abort', () => this.#pending.delete(id));
  }

  override send(message: JSONRPCMessage): Promise<void> {
    const written = new Promise<void>((resolve, reject) => {
      process.stdout.write(serializeMessage(message), (error) => (error ? reject(error) : resolve()));
    });
    const acknowledge = 'result' in message ? this.#pending.get(message.id) : undefined;
    if ('result' in message) this.#pending.delete(message.id);
    // If this fails, the events or the mail are only shown again.
    this.acknowledged = Promise.allSettled([this.acknowledged, written.then(acknowledge)]).then(() => {});
    return written;
  }
}
