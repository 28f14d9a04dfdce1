import { AGENTS, type AgentName } from '../../../protocol/agents.ts';
import { diagnose } from '../../agents/doctor/doctor.ts';
import { setUp } from '../../agents/setup/setup.ts';
import { supportsMcpHooks } from '../../profiles/index.ts';
import { wiringFor } from '../../profiles/profile.ts';
import { didYouMean } from '../../text/suggest.ts';
import type { Invocation } from '../invocation.ts';
import { renderChecks, renderSetup } from '../render/agents.ts';
import { spell } from '../render/commands.ts';
import type { Verb } from '../verb.ts';

function agentOf(args: Invocation): AgentName {
  const given = args.operand(0);
  const agent = AGENTS.find((name) => name === given.trim().toLowerCase());
  if (!agent) throw args.usageError(`AGENT is one of ${AGENTS.join(', ')}, and not "${given}".${didYouMean(given, AGENTS)}`);
  return agent;
}

export const agentVerbs: Verb[] = [
  {
    name: 'setup',
    summary: 'Wire saidso into an agent that you start by hand. It adds hooks, the MCP server and skills',
    operands: ['AGENT'],
    options: {
      coordinator: { help: "Offer the coordinator's tools too. They start processes outside the agent's sandbox" },
      'dry-run': { help: 'Say what would change, and change nothing' },
      undo: { help: 'Remove what setup added, and keep your own changes' },
    },
    example: 'saidso setup claude --dry-run',
    async run(args) {
      const agent = agentOf(args);
      const hooksByMcp = await supportsMcpHooks(agent, process.env, '/');
      const wiring = { ...wiringFor(args.home, process.env, args.has('coordinator')), hooksByMcp };
      args.print(setUp(agent, wiring, { undo: args.has('undo'), dryRun: args.has('dry-run') }), renderSetup);
    },
  },
  {
    name: 'doctor',
    summary:
      'Find problems in the system, daemon, agents and links. It names the fix for each, and exits 1 if a check has failed',
    operands: [],
    options: {},
    example: 'saidso doctor',
    async run(args) {
      const checks = await diagnose(args.home, process.env);
      const ok = checks.every(({ status }) => status !== 'failed');
      args.print({ ok, checks: checks.map(({ cure, ...check }) => ({ ...check, cure: cure && spell(cure) })) }, renderChecks);
      return ok ? 0 : 1;
    },
  },
];
