import { type Stream, toolCall, toolFailure } from '../stream.ts';

interface Event {
  type?: string;
  part?: { text?: string; tool?: string; state?: { status?: string; input?: unknown; error?: string } };
  /** Version 1 has the message under `data`. */
  error?: { name?: string; message?: string; data?: { message?: string } };
}

export const stream: Stream = {
  formatOptions: ['--format'],
  args: ['--format', 'json'],
  show({ type, part, error }: Event) {
    if (type === 'error') return [error?.message ?? error?.data?.message ?? error?.name];
    if (type === 'text') return [part?.text];
    if (type !== 'tool_use' || !part?.state) return undefined;
    const { status, input, error: reason } = part.state;
    return [toolCall(part.tool, input), status === 'error' ? toolFailure(reason) : undefined];
  },
};
