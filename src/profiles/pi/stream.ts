import { type Stream, toolCall, toolFailure } from '../stream.ts';

interface Event {
  type?: string;
  message?: { role?: string; content?: { text?: string }[]; errorMessage?: string };
  toolName?: string;
  args?: unknown;
  result?: { content?: unknown };
  isError?: boolean;
}

export const stream: Stream = {
  formatOptions: ['--mode'],
  args: ['--mode', 'json'],
  show({ type, message, toolName, args, result, isError }: Event) {
    if (type === 'tool_execution_start') return [toolCall(toolName, args)];
    if (type === 'tool_execution_end' && isError) return [toolFailure(result?.content)];
    if (type !== 'message_end' || message?.role !== 'assistant') return undefined;
    return [...(message.content ?? []).map(({ text }) => text), message.errorMessage];
  },
};
