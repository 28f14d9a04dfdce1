import type { HookEvent } from './events.ts';

function tryParse(chunks: Buffer[]): HookEvent | undefined {
  try {
    return JSON.parse(Buffer.concat(chunks).toString().trimStart());
  } catch {
    return undefined;
  }
}

/** Reads one JSON object from standard input. The read is asynchronous, so a timeout can end a hook whose input stays open. */
export async function readEvent(): Promise<HookEvent | undefined> {
  const chunks: Buffer[] = [];
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    const event = /\}\s*$/.test(chunk.toString('latin1', Math.max(0, chunk.length - 16))) ? tryParse(chunks) : undefined;
    if (event) return event;
  }
  return undefined;
}
