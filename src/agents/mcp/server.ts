import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { CallToolRequestSchema, type CallToolResult, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { messageOf, SaidsoError } from '../../../protocol/errors.ts';
import { toolsFor } from '../../../protocol/method-traits.ts';
import type { Method } from '../../../protocol/methods.ts';
import { VERSION } from '../../../protocol/version.ts';
import { Client } from '../../client/client.ts';
import { didYouMean } from '../../text/suggest.ts';
import { callTool } from './calls.ts';
import { toolOf } from './tools.ts';
import { AcknowledgingTransport } from './transport.ts';

export interface McpOptions {
  home: string;
  coordinator: boolean;
  maxWaitMs: number;
}

const INSTRUCTIONS =
  'If you are a saidso worker, read your task with `brief` and report on it once with `worker_done`, giving its dispatch id. ' +
  'Use these tools in place of the saidso commands of a brief: they also work inside a sandbox.';
/** How long calls that are under way get to finish, once the agent has closed our input. */
const PARTING_MS = 5000;

function toolResult(value: object, isError: boolean): CallToolResult {
  const text = JSON.stringify(value);
  return { content: [{ type: 'text', text }], structuredContent: JSON.parse(text), isError };
}

function unknownTool(name: string, offered: Method[]): SaidsoError {
  const message = `There is no tool ${name.slice(0, 100)} here.`;
  return toolsFor('coordinators').includes(name as Method)
    ? new SaidsoError('method_not_found', message, "The coordinator's tools are offered only by: saidso mcp --coordinator")
    : new SaidsoError('method_not_found', message + didYouMean(name.slice(0, 100), offered), 'List the tools.');
}

/** Serves on the standard streams until the agent closes them. No daemon is started before the first call. */
export async function serveMcp({ home, coordinator, maxWaitMs }: McpOptions): Promise<void> {
  const offered = toolsFor(coordinator ? 'coordinators' : 'workers');
  const transport = new AcknowledgingTransport();
  const server = new Server({ name: 'saidso', version: VERSION }, { capabilities: { tools: {} }, instructions: INSTRUCTIONS });
  const calls = new Set<Promise<unknown>>();
  let isParting = false;
  const client = new Client({ home });

  async function answer(
    name: string,
    args: Record<string, unknown>,
    id: string | number,
    signal: AbortSignal,
  ): Promise<CallToolResult> {
    try {
      if (!offered.includes(name as Method)) throw unknownTool(name, offered);
      await transport.acknowledged;
      const { result, acknowledge } = await callTool(client, name as Method, args, signal, maxWaitMs);
      if (acknowledge && !isParting) transport.afterReply(id, signal, acknowledge);
      return toolResult(result, false);
    } catch (thrown) {
      const error = thrown instanceof SaidsoError ? thrown : new SaidsoError('internal', messageOf(thrown), 'saidso doctor');
      return toolResult({ error }, true);
    }
  }

  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: offered.map(toolOf) }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { requestId, signal }) => {
    const call = answer(params.name, params.arguments ?? {}, requestId, signal).finally(() => calls.delete(call));
    calls.add(call);
    return call;
  });
  const closed = new Promise((resolve) => {
    process.stdin.once('end', resolve).once('error', resolve);
    process.stdout.on('error', resolve);
  });
  await server.connect(transport);
  await closed;
  // Nobody may be reading any more, so what is sent from here on stays unread.
  isParting = true;
  const turn = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));
  const drained = turn()
    .then(() => Promise.all(calls))
    .then(turn)
    .then(() => transport.acknowledged);
  await Promise.race([drained, new Promise((resolve) => setTimeout(resolve, PARTING_MS))]);
}
