import type { Tool } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { WORKER_TOOLS } from '../../../protocol/agents.ts';
import { METHODS, type Method } from '../../../protocol/methods.ts';

/** The server makes these calls itself, or they are not for a model. */
const PLUMBING = /^(inbox_ack|report_damaged|wait_ack|agent_.*|daemon_.*|relay_.*|rpc\..*)$/;
const READ_ONLY: readonly Method[] = ['whoami', 'status', 'dispatch_show', 'log', 'run_list'];
const HIDDEN_PARAMS = ['transient', 'keep', 'hint'];

const DESCRIPTIONS: Partial<Record<Method, string>> = {
  wait: 'Block until something happens in your run, and return those events. Each is returned once, unless you give `after`',
};

export function toolNames(coordinator: boolean): Method[] {
  return coordinator ? (Object.keys(METHODS) as Method[]).filter((name) => !PLUMBING.test(name)) : [...WORKER_TOOLS];
}

export function toolOf(name: Method): Tool {
  const { summary, params } = METHODS[name];
  const { $schema: _dialect, properties = {}, ...schema } = z.toJSONSchema(params, { target: 'draft-7', io: 'input' });
  const shown = Object.entries(properties).filter(([key]) => !HIDDEN_PARAMS.includes(key));
  return {
    name,
    description: `${DESCRIPTIONS[name] ?? summary}.`,
    inputSchema: { ...schema, type: 'object', properties: Object.fromEntries(shown) } as Tool['inputSchema'],
    ...(READ_ONLY.includes(name) && { annotations: { readOnlyHint: true } }),
  };
}
