import type { Result } from '../../../protocol/methods.ts';
import type { Run } from '../../../protocol/objects.ts';
import type { PrunedWorktree } from '../../../protocol/proof.ts';
import { age, oneLine } from '../../text/describe.ts';
import { plural } from '../../text/plural.ts';
import { lines } from '../render/style.ts';
import { clip, table } from '../render/table.ts';
import type { Option } from '../syntax.ts';
import type { Verb } from '../verb.ts';

const PIN: Option = { value: 'PID', help: 'The ancestor of this command that is to own the run' };

function ownerOf({ owner }: Run): string {
  return owner === null ? 'another host' : owner.alive ? `${owner.program} (pid ${owner.pid})` : 'none';
}

function renderRun({ run }: { run: Run }): string {
  return `run ${run.name} ${run.id}, coordinated by ${ownerOf(run)}`;
}

function renderRuns({ runs }: Result<'run_list'>): string {
  const rows = runs.map((run) => [
    run.name,
    run.id,
    run.mine && !run.joined ? 'you' : `${ownerOf(run)}${run.joined ? ', and you have joined' : ''}`,
    String(run.active),
    age(run.createdAt),
  ]);
  return rows.length > 0 ? lines(...table(['RUN', 'ID', 'COORDINATOR', 'ACTIVE', 'AGE'], rows)) : 'No runs.';
}

function renderPrune({ runs, kept, worktrees = [] }: Result<'prune'>): string {
  // The warning names the worktrees that stay.
  const removed = worktrees.filter(({ reason }) => reason === undefined);
  const folders = removed.filter(({ isFar }) => !isFar).length;
  const names = runs.length > 0 ? `: ${clip(runs.map(({ name }) => name).join(', '), 200)}` : '';
  const refsOf = ({ keptRefs, host, repository }: PrunedWorktree): string[] =>
    keptRefs.map((ref) => `kept, because no branch has it: ${oneLine(`${ref} in ${host ? `${host}:` : ''}${repository}`)}`);
  return lines(
    `removed ${plural(runs.length, 'run')}${names}`,
    folders > 0 && `removed ${plural(folders, 'worktree')}`,
    ...removed.flatMap(refsOf),
    ...kept.map(({ run, reason }) => `kept ${run.name}: ${reason}`),
  );
}

export const runVerbs: Verb[] = [
  {
    name: 'run create',
    summary: 'Begin a new run. If you have none, `plan`, `task add`, `start` and `adopt` begin one themselves',
    operands: ['[NAME]'],
    options: { pin: PIN },
    example: 'saidso run create nightly --pin $$',
    run: (args) => args.show('run_create', { name: args.operands[0], pin: args.integer('pin'), transient: true }, renderRun),
  },
  {
    name: 'run list',
    summary: 'List the runs in this home',
    operands: [],
    options: {},
    example: 'saidso run list',
    run: (args) => args.show('run_list', {}, renderRuns),
  },
  {
    name: 'run takeover',
    summary: 'Take over a run whose coordinator has gone',
    operands: ['RUN'],
    options: { force: { help: 'Take the run even if its coordinator is alive' }, pin: PIN },
    example: 'saidso run takeover nightly',
    run(args) {
      const params = { run: args.operand(0), force: args.has('force'), pin: args.integer('pin'), transient: true };
      return args.show('run_takeover', params, renderRun);
    },
  },
  {
    name: 'run join',
    summary: 'Steer a run from another terminal, beside its coordinator',
    operands: ['RUN'],
    options: { pin: { ...PIN, help: 'The ancestor of this command that is to be the operator' } },
    example: 'saidso run join nightly',
    run(args) {
      const params = { run: args.operand(0), pin: args.integer('pin'), transient: true };
      return args.show('run_join', params, (result) => `joined ${renderRun(result)}`);
    },
  },
  {
    name: 'run leave',
    summary: 'Leave a run that you have joined',
    operands: ['[RUN]'],
    options: { run: { value: 'RUN', help: 'The same as RUN (default: the one that you joined last)' } },
    example: 'saidso run leave',
    run: (args) => args.show('run_leave', { run: args.operands[0] ?? args.value('run') }, ({ run }) => `left run ${run.name}`),
  },
  {
    name: 'prune',
    summary: 'Remove a finished run, with its logs and worktrees',
    operands: ['[RUN]'],
    options: {
      'older-than': { value: 'D', help: 'Remove every finished run in which nothing has happened for this long' },
      run: { value: 'RUN', help: 'The same as RUN (default: your newest)' },
    },
    example: 'saidso prune --older-than 7d',
    run(args) {
      const [olderThanMs, [run]] = [args.durationMs('older-than'), args.operands];
      if (run !== undefined && olderThanMs !== undefined) throw args.usageError('prune takes RUN or --older-than, and not both.');
      return args.show('prune', { olderThanMs, run: run ?? args.value('run') }, renderPrune);
    },
  },
];
