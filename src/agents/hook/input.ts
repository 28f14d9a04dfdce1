import type { HookEvent } from './events.ts';

function parsed(chunks: Buffer[]): HookEvent | undefined {
  try {
    return JSON.parse(Buffer.concat(chunks).toString().trimStart());
  } catch {
    return undefined;
  }
}

/** One JSON object from standard input. It does not block, so a deadline can end a hook whose input stays open. */
export async function readEvent(): Promise<HookEvent | undefined> {
  const chunks: Buffer[] = [];
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    const event = /\}\s*$/.test(chunk.toString('latin1', Math.max(0, chunk.length - 16))) ? parsed(chunks) : undefined;
    if (event) return event;
  }
  return undefined;
}
