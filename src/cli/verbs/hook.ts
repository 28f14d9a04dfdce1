// The verbs that an agent's hooks run. They hide failures and soon give up, so as not to disturb the agent.
// Only `wake claude` waits long, because Claude Code runs it in the background.
import { HOOKED_AGENTS, type HookedAgent } from '../../../protocol/agents.ts';
import { announceEvents, answerHook, awaitNews, HOOK_TIMEOUT_MS } from '../../agents/hook/hook.ts';
import { readEvent } from '../../agents/hook/input.ts';
import type { Invocation } from '../invocation.ts';
import { write } from '../streams.ts';
import type { Verb } from '../verb.ts';

/** The exit status with which a background hook wakes Claude Code. */
const REWAKE = 2;

function agentOf(args: Invocation): HookedAgent {
  const agent = HOOKED_AGENTS.find((name) => name === args.operand(0));
  if (!agent) throw args.usageError(`AGENT is one of ${HOOKED_AGENTS.join(', ')}, and not "${args.operand(0)}".`);
  return agent;
}

function print(line: string): void {
  write(1, `${line}\n`);
}

function silentlyWithTimeout(work: () => Promise<void>): Promise<undefined> {
  return new Promise((resolve) => {
    const end = (): void => resolve(undefined);
    setTimeout(end, HOOK_TIMEOUT_MS);
    work().then(end, end);
  });
}

async function wakeClaude(args: Invocation): Promise<number> {
  // Without a terminal, Claude Code runs this hook in the foreground, and would wait for it.
  if (process.env.CLAUDE_CODE_ENTRYPOINT?.startsWith('sdk')) return 0;
  let status = 0;
  await silentlyWithTimeout(async () => void (await readEvent()));
  await awaitNews(args.home, (text) => {
    write(2, `${text}\n`);
    status = REWAKE;
  }).catch(() => {});
  return status;
}

export const hookVerb: Verb = {
  name: 'hook',
  summary: "Answer an agent's hook event from standard input. The agents are claude, codex and gemini",
  operands: ['AGENT'],
  options: {},
  example: 'saidso hook claude < event.json',
  run(args) {
    const agent = agentOf(args);
    return silentlyWithTimeout(async () => {
      const event = await readEvent();
      if (event) await answerHook(agent, event, args.home, print);
    });
  },
};

export const wakeVerb: Verb = {
  name: 'wake',
  summary: 'As a hook, wake an idle agent for a task, message or event',
  operands: ['AGENT'],
  options: {},
  example: 'saidso wake claude < event.json',
  run(args) {
    if (agentOf(args) === 'claude') return wakeClaude(args);
    return silentlyWithTimeout(async () => announceEvents((await readEvent()) ?? {}, args.home, print));
  },
};
