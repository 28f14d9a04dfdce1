import { renderToolResult } from '../render/tools.ts';
import type { Verb } from '../verb.ts';

/** The strictest agents give a tool call a minute. */
const MAX_WAIT_MS = 50_000;

export const mcpVerb: Verb = {
  name: 'mcp',
  summary: "Serve saidso's verbs as MCP tools, on standard streams",
  operands: [],
  options: {
    coordinator: { help: "Offer the coordinator's tools too. They start processes outside the agent's sandbox" },
    compact: { help: 'List fewer tools, and answer as the command line does' },
    'max-wait': { value: 'D', help: 'How long a tool blocks before it returns "still waiting" (default: 50s)' },
  },
  example: 'saidso mcp --home ~/.saidso',
  async run(args) {
    const options = {
      home: args.home.directory,
      coordinator: args.has('coordinator'),
      maxWaitMs: args.durationMs('max-wait') ?? MAX_WAIT_MS,
      render: args.has('compact') ? renderToolResult : undefined,
    };
    await (await import('../../agents/mcp/server.ts')).serveMcp(options);
  },
};
