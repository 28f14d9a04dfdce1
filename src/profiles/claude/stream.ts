import { type Stream, toolCall, toolFailure, turnFailure } from '../stream.ts';

interface Block {
  type?: string;
  text?: string;
  name?: string;
  input?: unknown;
  content?: unknown;
  is_error?: boolean;
}

interface Event {
  type?: string;
  subtype?: string;
  message?: { content?: Block[] | string };
  /** Set on a subagent's events. */
  parent_tool_use_id?: string | null;
  is_error?: boolean;
  result?: string;
  errors?: string[];
  attempt?: number;
  error?: string;
}

function showBlock(role: string, { type, text, name, input, content, is_error: isError }: Block): string | undefined {
  if (type === 'tool_use') return toolCall(name, input);
  if (type === 'tool_result') return isError ? toolFailure(content) : undefined;
  return type === 'text' && role === 'assistant' ? text : undefined;
}

export const stream: Stream = {
  formatOptions: ['--output-format'],
  args: ['--output-format', 'stream-json', '--verbose'],
  show(event: Event) {
    const { type, subtype, message, parent_tool_use_id: parent } = event;
    // The result of a successful turn only repeats the turn's last message.
    if (type === 'result') return event.is_error ? [turnFailure(event.errors?.join(' ') || event.result || subtype)] : undefined;
    if (subtype === 'api_retry') return [`The request failed (${event.error}). Retry ${event.attempt}.`];
    if ((type !== 'assistant' && type !== 'user') || !Array.isArray(message?.content)) return undefined;
    return message.content.map((block) => showBlock(type, block)?.replace(/^/gm, parent ? '    ' : ''));
  },
};
