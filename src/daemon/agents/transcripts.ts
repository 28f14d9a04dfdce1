import { statSync } from 'node:fs';
import { clippedEnd, clippedName, type HookedAgent } from '../../../protocol/agents.ts';
import { turnEndingIn } from '../../profiles/transcripts.ts';
import type { AgentRow } from '../../store/agents.ts';
import { type Context, DAEMON } from '../context.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import { markIdle } from './turns.ts';

const POLL_MS = 1000;

interface Turn {
  promptedAt: number;
  /** The transcript's size and mtime at the last read. */
  version: string;
}

function versionOf(path: string): string {
  try {
    const { size, mtimeMs } = statSync(path);
    return `${size} ${mtimeMs}`;
  } catch {
    return '';
  }
}

/**
 * Polls transcripts during a turn, because some turns end with no hook: Esc in Claude Code and Gemini CLI, or an error in Codex.
 */
export class Transcripts {
  readonly #ctx: Context;
  /** By worker. */
  readonly #turns = new Map<string, Turn>();
  #timer: NodeJS.Timeout | undefined;

  constructor(ctx: Context) {
    this.#ctx = ctx;
    ctx.notices.on('agent_activity', ({ id }) => this.follow(id));
  }

  /** Starts polling a worker's transcript. An ending from before `promptedAt` belongs to an earlier turn. */
  follow(workerId: string, promptedAt = this.#turns.get(workerId)?.promptedAt ?? 0): void {
    if (!this.#agentInTurn(workerId)) return;
    this.#turns.set(workerId, { promptedAt, version: '' });
    this.#timer ??= setTimeout(() => this.#poll(), POLL_MS);
  }

  #agentInTurn(workerId: string): AgentRow | undefined {
    const { agents, workers } = this.#ctx.store;
    const agent = agents.of(workerId);
    return agent?.transcript && agent.activity !== 'idle' && workers.find(workerId)?.presence === 'present' ? agent : undefined;
  }

  #poll(): void {
    for (const [workerId, turn] of this.#turns) {
      const agent = this.#agentInTurn(workerId);
      if (agent) this.#read(agent, turn);
      else this.#turns.delete(workerId);
    }
    this.#timer = this.#turns.size > 0 ? setTimeout(() => this.#poll(), POLL_MS) : undefined;
  }

  #read({ id, name, transcript }: AgentRow, turn: Turn): void {
    const version = versionOf(transcript as string);
    const ending = version === turn.version ? undefined : turnEndingIn(name as HookedAgent, transcript);
    turn.version = version;
    if (!ending) return;
    commitWithRetry(this.#ctx, () => {
      const agent = this.#agentInTurn(id);
      if (agent && ending.at >= Math.max(turn.promptedAt, agent.activitySince))
        markIdle(this.#ctx, DAEMON, id, { cause: clippedName(ending.cause), lastMessage: clippedEnd(ending.lastMessage) });
    });
  }
}
