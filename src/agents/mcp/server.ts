import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import {
  type CallToolRequest,
  CallToolRequestSchema,
  type CallToolResult,
  ListToolsRequestSchema,
  type Tool,
} from '@modelcontextprotocol/sdk/types.js';
import { HOOK_TOOL } from '../../../protocol/agents.ts';
import { saidso } from '../../../protocol/commands.ts';
import { messageOf, SaidsoError } from '../../../protocol/errors.ts';
import { toolsFor } from '../../../protocol/method-traits.ts';
import { METHODS, type Method } from '../../../protocol/methods.ts';
import { VERSION } from '../../../protocol/version.ts';
import { Client } from '../../client/client.ts';
import { escapeBlock } from '../../text/escape.ts';
import { didYouMean } from '../../text/suggest.ts';
import { callTool } from './calls.ts';
import { compactTools } from './compact-tools.ts';
import { restoreEnvironment } from './environment.ts';
import { answerHookTool } from './hook-tool.ts';
import { type Answer, CODEX_CLIENT, MORE_TOOL, Pages } from './pages.ts';
import { toolParams } from './params.ts';
import { toolOf } from './tools.ts';
import { AcknowledgingTransport } from './transport.ts';

export interface McpOptions {
  home: string;
  coordinator: boolean;
  maxWaitMs: number;
  /** Set for --compact: fewer tools are listed, and each answers with this function's text in place of JSON. */
  render?: ((method: Method, result: object, args: Record<string, unknown>) => string) | undefined;
}

interface Request {
  requestId: string | number;
  signal: AbortSignal;
}

const FOR_WORKERS =
  'If you are a saidso worker, read your task with `brief` and report on it once with `worker_done`, giving its dispatch id. ' +
  'Use these tools in place of the saidso commands of a brief: they also work inside a sandbox.';
const FOR_COORDINATORS =
  'To split work among agents, give `plan` the tasks, or `start` one worker. With a worktree and a check, a success is proven. ' +
  'Then call `wait` with untilNeeded, and deal with each event until nothing is at work. `output` shows what a worker sees. ' +
  'End with `results`, `diff` and `merge`, and `close` the workers that you started. ' +
  'Advice is written as a command: `saidso task retry` is the tool task_retry, and `saidso show` is dispatch_show.';
/** How long calls that are under way get to finish, once the agent has closed our input. */
const SHUTDOWN_MS = 5000;

function toolResult(value: object, isError: boolean): CallToolResult {
  const text = JSON.stringify(value);
  return { content: [{ type: 'text', text }], structuredContent: JSON.parse(text), isError };
}

function textResult(text: string | undefined, isError = false): CallToolResult {
  return { content: text === undefined ? [] : [{ type: 'text', text }], isError };
}

function unknownTool(name: string, offered: Method[]): SaidsoError {
  const message = `There is no tool ${name.slice(0, 100)} here.`;
  return toolsFor('coordinators').includes(name as Method)
    ? new SaidsoError('method_not_found', message, "The coordinator's tools are offered only by `saidso mcp --coordinator`.")
    : new SaidsoError('method_not_found', message + didYouMean(name.slice(0, 100), offered), 'List the tools.');
}

/** Serves on the standard streams until the agent closes them. No daemon is started before the first call. */
export async function serveMcp({ home, coordinator, maxWaitMs, render }: McpOptions): Promise<void> {
  const offered = toolsFor(coordinator ? 'coordinators' : 'workers');
  const transport = new AcknowledgingTransport();
  const instructions = coordinator ? `${FOR_WORKERS}\n${FOR_COORDINATORS}` : FOR_WORKERS;
  const server = new Server({ name: 'saidso', version: VERSION }, { capabilities: { tools: {} }, instructions });
  const calls = new Set<Promise<unknown>>();
  const pages = new Pages();
  const isPaged = (): boolean => render !== undefined && server.getClientVersion()?.name === CODEX_CLIENT;
  let isClosing = false;
  let tools: Tool[] | undefined;
  const listTools = (): Tool[] => (tools ??= render ? compactTools(coordinator) : offered.map(toolOf));
  const [client, hookClient] = [new Client({ home }), new Client({ home, start: false })];
  // A failure is ignored. If the kernel cannot be queried, no daemon starts either, and the first call reports that.
  if (coordinator) await restoreEnvironment().catch(() => {});

  /** Marks an answer's events or mail as read, once the reply has been written. */
  function acknowledgeAfterReply({ acknowledge }: Pick<Answer, 'acknowledge'>, { requestId, signal }: Request): void {
    if (acknowledge && !isClosing) transport.afterReply(requestId, signal, acknowledge);
  }

  function replyWith(answer: Answer | undefined, request: Request): CallToolResult {
    if (answer) acknowledgeAfterReply(answer, request);
    return textResult(answer?.text);
  }

  async function answer(
    { name, arguments: given = {}, _meta: meta }: CallToolRequest['params'],
    request: Request,
  ): Promise<CallToolResult> {
    await transport.acknowledged;
    if (name === HOOK_TOOL) return replyWith(await answerHookTool(hookClient, given, meta?.threadId), request);
    if (name === MORE_TOOL.name && isPaged()) return replyWith(pages.next(), request);
    try {
      const method = name as Method;
      if (!offered.includes(method)) throw unknownTool(name, offered);
      const { inputSchema } = listTools().find((tool) => tool.name === name) ?? toolOf(method);
      const args = toolParams(method, given, Object.keys(inputSchema.properties ?? {}));
      // dispatch_show is the way to read a dispatch's texts in full.
      const isShort = render && method !== 'dispatch_show' && 'short' in METHODS[method].params.shape;
      const outcome = await callTool(client, method, isShort ? { short: true, ...args } : args, request.signal, maxWaitMs);
      if (!render) {
        acknowledgeAfterReply(outcome, request);
        return toolResult(outcome.result, false);
      }
      const whole = { text: render(method, outcome.result, args), acknowledge: outcome.acknowledge };
      return replyWith(isPaged() ? pages.first(whole) : whole, request);
    } catch (thrown) {
      const error = thrown instanceof SaidsoError ? thrown : new SaidsoError('internal', messageOf(thrown), saidso('doctor'));
      return render
        ? textResult(escapeBlock(`${error.code}: ${error.message}\nnext: ${error.next}`), true)
        : toolResult({ error }, true);
    }
  }

  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [...listTools(), ...(isPaged() ? [MORE_TOOL] : [])] }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, request) => {
    const call = answer(params, request).finally(() => calls.delete(call));
    calls.add(call);
    return call;
  });
  const closed = new Promise((resolve) => {
    process.stdin.once('end', resolve).once('error', resolve);
    process.stdout.on('error', resolve);
  });
  await server.connect(transport);
  await closed;
  // The agent may have stopped reading, so later replies mark nothing as read.
  isClosing = true;
  const nextTick = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));
  const drained = nextTick()
    .then(() => Promise.all(calls))
    .then(nextTick)
    .then(() => transport.acknowledged);
  await Promise.race([drained, new Promise((resolve) => setTimeout(resolve, SHUTDOWN_MS))]);
}
