import { type Stream, toolCall, toolFailure, turnFailure } from '../stream.ts';

interface Item {
  type?: string;
  status?: string;
  text?: string;
  message?: string;
  command?: string;
  aggregated_output?: string;
  exit_code?: number | null;
  changes?: { path?: string }[];
  server?: string;
  tool?: string;
  arguments?: unknown;
  prompt?: string;
  query?: string;
  result?: { content?: unknown } | null;
  error?: { message?: string } | null;
}

interface Event {
  type?: string;
  item?: Item;
  message?: string;
  error?: { message?: string };
}

/** Extracts the message of a provider's error, which Codex passes on as raw JSON. */
function unwrapped(message: string | undefined): string | undefined {
  try {
    return JSON.parse(message ?? '').error.message ?? message;
  } catch {
    return message;
  }
}

function showStart({ type, command, server, tool, arguments: input, prompt }: Item): string | undefined {
  if (type === 'command_execution') return toolCall('shell', { command });
  if (type === 'mcp_tool_call') return toolCall(`${server}.${tool}`, input);
  return type === 'collab_tool_call' ? toolCall(tool, { command: prompt ?? undefined }) : undefined;
}

function showEnd(item: Item): (string | undefined)[] {
  const { type, status, exit_code: code, aggregated_output: output = '' } = item;
  const exit = typeof code === 'number' ? `status ${code}. ${output}` : undefined;
  const failure = ['failed', 'declined'].includes(status ?? '')
    ? toolFailure(exit ?? item.error?.message ?? item.result?.content ?? status)
    : undefined;
  if (type === 'agent_message') return [item.text];
  if (type === 'error') return [item.message];
  if (type === 'web_search') return [toolCall('search', { command: item.query })];
  return [...(item.changes ?? []).map(({ path }) => toolCall('edit', { path })), failure];
}

/** Codex's plain output streams too, but it ends with a token count, which would become a failed task's reason. */
export const stream: Stream = {
  formatOptions: ['--json', '--experimental-json', '--color'],
  args: ['--json'],
  show({ type, item = {}, message, error }: Event) {
    if (type === 'item.started') return [showStart(item)];
    if (type === 'item.completed') return showEnd(item);
    if (type === 'turn.failed') return [turnFailure(unwrapped(error?.message))];
    return type === 'error' ? [unwrapped(message)] : undefined;
  },
};
