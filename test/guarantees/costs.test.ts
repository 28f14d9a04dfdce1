import { copyFileSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { LIMITS } from '../../protocol/limits.ts';
import { kill, until } from '../support/processes.ts';
import { ROOT, test } from '../support/world.ts';
import { withDatabase } from './support/daemons.ts';
import { MIB } from './support/scale.ts';
import { times } from './support/wire.ts';

const long = (label, bytes = MIB) => `${label} `.padEnd(bytes, 'x');
const shortened = (text) => `${text.slice(0, LIMITS.shortTextCharacters)}…`;
const count = (world, table) => withDatabase(world, (sqlite) => sqlite.prepare(`SELECT count(*) FROM ${table}`).pluck().get());

function storedBytes(world) {
  const files = readdirSync(world.home).filter((file) => file.startsWith('saidso.db'));
  return files.reduce((sum, file) => sum + statSync(join(world.home, file)).size, 0);
}

function installFormatOne(world, sql, ...values) {
  mkdirSync(world.home, { mode: 0o700 });
  copyFileSync(join(ROOT, 'test/fixtures/format-1.db'), join(world.home, 'saidso.db'));
  withDatabase(world, (sqlite) => sqlite.prepare(sql).run(...values), {});
}

test('texts-are-stored-once: 10 MB of amendments, with their events and receipts', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  for (let n = 0; n < 100; n++)
    await api.call('worker_done', { outcome: 'succeeded', summary: long(n, 100_000), short: n % 10 > 0 });
  expect((await coordinator.dispatchOf(api)).amendments.at(-1).summary).toBe(long(99, 100_000));
  expect(storedBytes(world)).toBeLessThan(30 * MIB);
});

test('texts-are-stored-once: mail to all, which a replay still quotes whole', async ({ world }) => {
  const [coordinator, first] = await world.team('a', 'b', 'c');
  const params = { all: true, text: long('news'), requestId: 'once' };
  const told = await coordinator.call('tell', params);
  expect(await coordinator.call('tell', params)).toEqual(told);
  expect([(await first.call('inbox')).messages[0].text, count(world, 'texts')]).toEqual([params.text, 1]);
});

test('texts-are-stored-once: a text that looks like the handle of another stays itself', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await coordinator.call('tell', { name: 'api', text: long('secret', 5000) });
  const handle = withDatabase(world, (sqlite) => sqlite.prepare('SELECT text FROM messages').pluck().get());
  await api.call('worker_done', { outcome: 'succeeded', summary: handle });
  expect([(await coordinator.dispatchOf(api)).report.summary, (await coordinator.event('worker_done')).report.summary]).toEqual([
    handle,
    handle,
  ]);
});

test('short-forms-are-asked-for: without `short` every text is whole, and with it each is marked as cut', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('done');
  const task = long('task');
  await coordinator.call('dispatch', { name: 'api', task });
  const newest = async (params) => (await coordinator.call('status', params)).dispatches.at(-1);
  expect(await newest({ short: true })).toMatchObject({ task: shortened(task), abridged: true });
  expect(await newest({})).toSatisfy((dispatch) => dispatch.task === task && !('abridged' in dispatch));
  expect((await coordinator.saidso('status')).dispatches.at(-1).task === task).toBe(true);
});

test('short-forms-are-asked-for: 90 questions of 1 MiB keep no dispatch from ending', async ({ world }) => {
  const [coordinator, ...workers] = await world.team('api', 'docs');
  for (const worker of workers) {
    await worker.evaluate(async (bytes, { connect }) => {
      const client = await connect();
      // As JSON, these characters take six bytes and two.
      for (let n = 0; n < 90; n++) await client.call('decision_gate', { question: `${n}`.padEnd(bytes, n < 30 ? '\x01' : '"') });
    }, MIB);
  }
  const done = await workers[0].saidso('done', 'at last');
  expect(done.dispatch).toMatchObject({ state: 'succeeded', abridged: true, report: { summary: 'at last' } });
  expect((await coordinator.saidso('status')).warning).toContain('cut short');
  const [{ seq }] = withDatabase(world, (sqlite) => sqlite.prepare("SELECT seq FROM journal WHERE action = 'worker_done'").all());
  expect((await coordinator.plain('wait', '--after', seq - 1)).stdout).toContain('at last');
  expect((await coordinator.plain('show', 'api')).stderr).toContain('cut short');
  expect((await coordinator.saidso('abandon', 'docs')).dispatch.state).toBe('abandoned');
});

test('short-forms-are-asked-for: a long list of options keeps its first few', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const options = times(100, (n) => `src/"widgets"/file${n}.ts`);
  await api.call('decision_gate', { question: 'Which?', options });
  const shown = (await coordinator.call('status', { short: true })).dispatches[0].questions[0].options;
  expect(shown).toSatisfy(({ length }) => length > 5 && length < 50);
  expect(shown).toEqual([...options.slice(0, shown.length - 1), '…']);
});

test('pruning-gives-space-back: a run whose rows are still being deleted is out of reach', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('done');
  await kill(api.pid);
  withDatabase(world, (sqlite) => sqlite.exec('UPDATE runs SET isPruned = 1, owner = NULL'), {});
  await coordinator.refused('not_found', 'show', api.dispatch);
  await coordinator.refused('not_found', 'done', 'late', '--dispatch', api.dispatch, { env: api.env });
  expect((await coordinator.saidso('status', '--all')).unattributed).toMatchObject([{ text: 'late' }]);
});

test('pruning-gives-space-back: with receipts and texts, and other runs stay whole', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const other = await world.script('other');
  const docs = await world.start(other, 'docs');
  // The same text in both runs.
  await docs.call('escalation', { text: long(0) });
  for (const text of times(20, (n) => long(n))) await api.call('escalation', { text });
  await api.saidso('done');
  await kill(api.pid);
  await kill(coordinator.pid);
  expect(storedBytes(world)).toBeGreaterThan(20 * MIB);
  await until('the run to go', async () => (await other.saidso('prune', '--older-than', 0)).runs.length === 1);
  await until('the files to shrink', () => storedBytes(world) < 3 * MIB);
  expect((await other.event('escalation')).text === long(0)).toBe(true);
});

test('pruning-gives-space-back: in a home of format 1, whose long texts were moved whole', async ({ world }) => {
  installFormatOne(world, 'UPDATE reports SET summary = rowid || ?', long('', MIB - 1));
  const coordinator = await world.script('coordinator');
  await coordinator.saidso('run', 'takeover', 'fixture');
  const { dispatches } = await coordinator.call('status');
  const summaries = dispatches
    .flatMap(({ report, amendments }) => (report ? [report, ...amendments] : []))
    .map(({ summary }) => summary);
  expect(summaries.map((summary, at) => summary === `${at + 1}${long('', MIB - 1)}`)).toEqual(times(4, () => true));
  await coordinator.saidso('abandon', 'active');
  await coordinator.saidso('wait');
  expect((await coordinator.saidso('prune', '--older-than', 0)).runs).toHaveLength(1);
  await until('the files to shrink', () => storedBytes(world) < MIB);
});

test('old-databases-open: escalations of format 1 are listed, wherever they fall in a long journal', async ({ world }) => {
  const copies = `WITH RECURSIVE n(at) AS (SELECT 1 UNION ALL SELECT at + 1 FROM n WHERE at < 1010)
    INSERT INTO journal SELECT NULL, runId, 1, journal.at, action, dispatchId, worker, actor, json_object('text', 'news ' || n.at)
    FROM n, journal WHERE action = 'escalation' ORDER BY n.at`;
  installFormatOne(world, copies);
  const { escalations } = JSON.parse(world.saidso(['show', 'failed', '--run', 'fixture', '--json']).stdout).dispatch;
  expect(escalations.map(({ text }) => text)).toEqual(times(100, (at) => `news ${911 + at}`));
});

test('pruning-gives-space-back: the next daemon finishes what a crash cut short', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.call('worker_done', { outcome: 'succeeded', summary: long('report') });
  await kill(api.pid);
  await world.killDaemon();
  withDatabase(world, (sqlite) => sqlite.exec('UPDATE runs SET isPruned = 1, owner = NULL'), {});
  expect((await coordinator.saidso('run', 'list')).runs).toEqual([]);
  await until('its rows to go', () => ['runs', 'workers', 'dispatches', 'texts'].every((table) => count(world, table) === 0));
});
