// A stand-in for Claude Code, with a transcript in the shape that the real one writes.
import { appendFileSync } from 'node:fs';
import { hook } from './agents.ts';
import { kill, until } from './processes.ts';

export const claudeTask = (player, more = {}) => ({
  task: 'a task',
  agent: 'claude',
  background: true,
  env: { PLAYER: player },
  ...more,
});

export function assistantLine(id, input, cached = 0, output = 0, more = {}) {
  const usage = { input_tokens: input, cache_creation_input_tokens: 0, cache_read_input_tokens: cached, output_tokens: output };
  return { type: 'assistant', timestamp: new Date().toISOString(), message: { id, usage, ...more } };
}

/** Begins or resumes the session that saidso chose for this player. */
export async function beginSession(world, player, id = player.argv.find((word) => /^[\da-f-]{36}$/.test(word))) {
  const path = world.path(`${id}.jsonl`);
  const fire = (event, fields) => hook(player, event, { session_id: id, transcript_path: path, cwd: undefined, ...fields });
  const write = (...lines) => appendFileSync(path, lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
  write({ type: 'user' });
  await fire('SessionStart', { source: player.argv.includes('--resume') ? 'resume' : 'startup' });
  return {
    ...{ id, path, player, fire, write },
    /** Each block of an answer repeats its usage. */
    request: (...counts) => write(assistantLine(...counts), assistantLine(...counts)),
    meetLimit: (resetsAt) =>
      write({ ...assistantLine('limit', 0), error: 'rate_limit', apiError: 'usage_limit_reached', quotaLimits: { resetsAt } }),
    exit: () => kill(player.pid),
  };
}

/** A player's name is taken once, so each life of a worker is found by its pid. */
export function nextLife(world, name, earlier) {
  return until(`${name} to be launched again`, async () => {
    const player = await world.player(name);
    return player.pid !== earlier.pid && player;
  });
}
