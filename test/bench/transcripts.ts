// What reading a long transcript costs the daemon and its other callers, and what confinement adds to a check.
import { execFileSync } from 'node:child_process';
import { appendFileSync, renameSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { BIN, elapsedMs, interleave, median, residentMib } from './bench.ts';
import { Fleet } from './fleet.ts';
import { rpc } from './line.ts';

const BYTES = 200e6;

/** Returns how many requests it holds. Each has an id as long as a real one, is written twice, and is followed by a tool's result. */
function writeTranscript(path, textBytes) {
  const [timestamp, text] = [new Date().toISOString(), 'x'.repeat(textBytes)];
  let [requests, written] = [0, 0];
  while (written < BYTES) {
    const lines = Array.from({ length: 100 }, () => {
      const message = {
        id: `msg_${String(requests++).padStart(24, '0')}`,
        content: [{ type: 'text', text }],
        usage: { input_tokens: 1, output_tokens: 1 },
      };
      const answer = JSON.stringify({ type: 'assistant', timestamp, message });
      return `${answer}\n${answer}\n${JSON.stringify({ type: 'user', timestamp, message: { content: text } })}\n`;
    }).join('');
    appendFileSync(path, lines);
    written += lines.length;
  }
  return requests;
}

async function readOnce(bench, name, textBytes) {
  const fleet = await (await (await Fleet.start(bench, name)).hire(1)).ready();
  const [{ line }] = fleet.workers;
  const transcript = bench.path('transcript.jsonl');
  writeFileSync(transcript, '');
  await line.send(rpc('agent_hook', { agent: 'claude', moment: 'start', session: name, transcript }));
  const counted = async () => (await fleet.client.call('results', { short: true })).totals.usage?.inputTokens;
  const requests = writeTranscript(`${transcript}.new`, textBytes);
  await counted();
  const before = residentMib(fleet.pid);
  let [peak, longest] = [before, 0];
  renameSync(`${transcript}.new`, transcript);
  const start = performance.now();
  for (let looks = 0; looks % 20 !== 0 || (await counted()) !== requests; looks++, await sleep(2)) {
    longest = Math.max(longest, await elapsedMs(() => fleet.waiter.send(rpc('whoami', {}))));
    peak = Math.max(peak, residentMib(fleet.pid));
  }
  return { memory: peak - before, longest, seconds: (performance.now() - start) / 1000 };
}

export async function transcripts(bench) {
  const rows = [];
  for (const [kind, textBytes] of [
    ['4 KB', 4000],
    ['200 bytes', 30],
  ]) {
    const rounds = [];
    while (rounds.length < 3) rounds.push(await readOnce(bench, `t${textBytes}-${rounds.length}`, textBytes));
    const of = (key) => median(rounds.map((round) => round[key]));
    rows.push(
      [`A transcript of 200 MB in lines of ${kind}: added memory, MiB`, of('memory')],
      ['Longest wait of another caller meanwhile, ms', of('longest')],
      ['Time to read it, s', of('seconds')],
    );
  }
  return rows;
}

export async function confinement(bench) {
  bench.need('bwrap', 'sudo apt-get install bubblewrap');
  const { client } = await Fleet.start(bench, 'home');
  const [cwd, { env }] = [bench.folder('repo'), bench];
  for (const words of [
    ['init', '-q'],
    ['-c', 'user.name=b', '-c', 'user.email=b@localhost', 'commit', '-q', '--allow-empty', '-m', 'Begin'],
  ])
    execFileSync('git', words, { cwd, env });
  let count = 0;
  const task = (confine) => () =>
    elapsedMs(async () => {
      const command = ['sh', '-c', `echo ${count} > file; "$@" done`, 'sh', process.execPath, BIN];
      await client.call('task_add', {
        name: `t${count++}`,
        task: 't',
        command,
        cwd,
        env,
        background: true,
        worktree: true,
        check: 'true',
        confine,
      });
      const { results } = await client.call('results', { wait: true });
      if (results.some(({ state }) => state !== 'succeeded')) throw new Error('a task failed');
    });
  const { confined, free } = await interleave({ confined: task(true), free: task(false) });
  return [['A confined task with the check `true`, ms', confined, 'the same, not confined', free]];
}
