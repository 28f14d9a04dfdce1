import { type Stream, toolCall, toolFailure, turnFailure } from '../stream.ts';

interface Event {
  type?: string;
  role?: string;
  content?: string;
  tool_name?: string;
  parameters?: unknown;
  status?: string;
  message?: string;
  error?: { message?: string };
}

export const stream: Stream = {
  formatOptions: ['--output-format', '-o'],
  args: ['--output-format', 'stream-json'],
  show({ type, role, content, tool_name: tool, parameters, status, message, error }: Event) {
    if (type === 'message' && role === 'assistant') return [{ piece: content ?? '' }];
    if (type === 'tool_use' && tool) return [toolCall(tool, parameters)];
    if (type === 'tool_result' && status === 'error') return [toolFailure(error?.message)];
    if (type === 'result' && status === 'error') return [turnFailure(error?.message)];
    return type === 'error' ? [message] : undefined;
  },
};
