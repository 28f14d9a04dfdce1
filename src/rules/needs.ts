// Works out what needs a person. `status`, `wait`, the page, --notify, a task's cause and the hooks all use this file.

import { wakesForMail } from '../../protocol/agents.ts';
import type { Event, EventType } from '../../protocol/events.ts';
import type { Landing } from '../../protocol/landing.ts';
import { DEFAULTS } from '../../protocol/limits.ts';
import type { PlanStatus, Status } from '../../protocol/methods/status.ts';
import type { Need, Remedy } from '../../protocol/needs.ts';
import type { Alarm, Dispatch, Worker } from '../../protocol/objects.ts';
import type { Held } from '../../protocol/proof.ts';
import { isFinal, isPaneId } from '../../protocol/states.ts';
import type { Task } from '../../protocol/tasks.ts';

/** The parts of a status that needs are derived from. A caller passes the parts that it has. */
export type Situation = Partial<Pick<Status, 'runs' | 'workers' | 'dispatches' | 'alarms' | 'plans' | 'unattributed'>>;

type MaybeNeed = Omit<Need, 'run'> | false | undefined;

/** Keeps one noisy worker's alarms from crowding out the others. */
const ALARMS_PER_DISPATCH = 3;

/** The newest refused report to offer for `accept`. Skips reports from impostors, and reports that failed their check. */
export function acceptableAmong<R extends { outcome: unknown; code: string; accepted: boolean | number }>(
  refusals: R[],
): R | undefined {
  return refusals.findLast(
    ({ outcome, code, accepted }) => outcome !== null && !accepted && code !== 'consumer_fenced' && code !== 'check_failed',
  );
}

function needsOfDispatch(worker: Worker, dispatch: Dispatch): MaybeNeed[] {
  const { state, changedAt: since } = dispatch;
  const viewOutput: Remedy[] = worker.liveness !== 'unverifiable' && (worker.logFile || isPaneId(worker.pane)) ? ['output'] : [];
  const agent = worker.liveness === 'alive' ? worker.agent : null;
  const activity = agent && {
    since: agent.since,
    text: [agent.cause !== 'no_report' && agent.cause, agent.detail].filter(Boolean).join(': '),
  };
  const wake = worker.pane !== null && !wakesForMail(agent?.name, agent?.cause) ? 'wake' : 'tell';
  const reassign = dispatch.attempt >= DEFAULTS.failedAttempts ? 'force_reassign' : 'reassign';
  const refused = acceptableAmong(dispatch.refusals);
  const found: MaybeNeed[] = [
    ...dispatch.questions.map(
      ({ open, id, text, options, askedAt }): MaybeNeed =>
        open && { type: 'question', id, text, options, since: askedAt, remedies: ['reply'] },
    ),
    refused && { type: 'report_refused', id: refused.id, text: refused.text ?? '', caller: refused.caller, remedies: ['accept'] },
    // A planned task's failure is listed by `needOfTask` instead.
    state === 'exited' &&
      !worker.isTask && {
        type: 'exited',
        since,
        exit: worker.exit,
        remedies: [...viewOutput, worker.launched ? 'restart' : 'rebind', reassign, 'abandon'],
      },
    state === 'start_unknown' && { type: 'start_unknown', since: dispatch.createdAt, remedies: [...viewOutput, 'abandon'] },
    state === 'stop_unknown' && { type: 'stop_unknown', since, remedies: ['abandon'] },
    agent?.activity === 'idle' &&
      dispatch.checks.at(-1)?.state !== 'running' && { type: 'idle', ...activity, remedies: [...viewOutput, wake, 'abandon'] },
    agent?.activity === 'awaiting_permission' && { type: 'permission', ...activity, remedies: [...viewOutput, 'attach'] },
    dispatch.silent && { type: 'silent', since: dispatch.lastCallAt ?? since, remedies: [...viewOutput, 'stop'] },
    worker.liveness === 'unverifiable' && { type: 'link_down', text: worker.host ?? '', remedies: ['link_list'] },
  ];
  return found.map((need) => need && { ...need, name: worker.name, dispatch: dispatch.id });
}

function needOfAlarm(
  { type, run, worker: name, dispatch, seq, text, at }: Alarm,
  { workers = [], dispatches = [] }: Situation,
): Need {
  const worker = workers.findLast((each) => each.name === name && each.run === run && each.presence !== 'released');
  const isPresent = worker?.presence === 'present';
  const newest = dispatches.findLast(({ workerId }) => workerId === worker?.id);
  const canRetry = (isPresent || worker?.launched) && newest && isFinal(newest.state) && newest.attempt < DEFAULTS.failedAttempts;
  const fix: Remedy[] = type === 'escalation' ? (isPresent ? ['tell'] : []) : canRetry ? ['retry'] : [];
  return { type, run, name, dispatch, seq, since: at, text: text.trimStart().split('\n', 1)[0], remedies: ['show', ...fix] };
}

function needOfHeld(name: string, dispatch: string, { reason }: Held): Omit<Need, 'run'> {
  return { type: 'held', name, dispatch, text: reason, remedies: ['diff', 'approve', 'send_back'] };
}

function needOfBlocked(name: string, dispatch: string, { reason }: Landing): Omit<Need, 'run'> {
  return { type: 'landing_blocked', name, dispatch, text: reason ?? '', remedies: ['show'] };
}

function needOfTask({ name, state, reason, dispatch, held, landing }: Task): MaybeNeed {
  const task = { name, text: reason ?? '' };
  if (held) return { ...needOfHeld(name, dispatch as string, held), isTask: true };
  if (landing?.blocked) return { ...needOfBlocked(name, dispatch as string, landing), isTask: true };
  if (state === 'gated') return { type: 'gate', ...task, remedies: ['approve', 'cancel'] };
  return state === 'failed' && { type: 'task_failed', ...task, remedies: dispatch ? ['output', 'task_retry'] : ['task_retry'] };
}

function needsOfPlan({ jobs, counts, stuck, obstacle }: PlanStatus): MaybeNeed[] {
  const unlisted = (counts.gated ?? 0) + (counts.failed ?? 0) - stuck.filter(({ state }) => state !== 'succeeded').length;
  return [
    ...stuck.map(needOfTask),
    unlisted > 0 && { type: 'more_tasks', text: String(unlisted), remedies: ['task_list'] },
    obstacle !== undefined && { type: 'cannot_launch', text: obstacle, remedies: ['task_list'] },
    jobs === 0 && counts.queued !== undefined && { type: 'paused', remedies: ['resume'] },
  ];
}

/** Lists the needs of whole runs first, then those of plans, unread alarms, and workers. */
export function needsIn(situation: Situation): Need[] {
  const { runs = [], workers = [], dispatches = [], alarms = [], plans = [], unattributed = [] } = situation;
  const inRun = (run: string, found: MaybeNeed[]): Need[] => found.flatMap((need) => (need ? { ...need, run } : []));
  const active = new Map(dispatches.filter(({ state }) => !isFinal(state)).map((dispatch) => [dispatch.workerId, dispatch]));
  const isBusy = (id: string): boolean =>
    workers.some((worker) => worker.run === id && active.has(worker.id)) ||
    plans.some(({ run, counts }) => run === id && counts.gated);
  const isRecent = ({ dispatch }: Alarm, at: number): boolean =>
    alarms.slice(at).filter((alarm) => alarm.dispatch === dispatch).length <= ALARMS_PER_DISPATCH;
  return [
    ...inRun(
      '',
      unattributed.map(({ id, text, caller }) => ({
        type: 'unattributed',
        id,
        text: text ?? '',
        caller,
        remedies: ['attribute'],
      })),
    ),
    ...runs.flatMap(({ id, owner }) =>
      inRun(id, [owner?.alive === false && isBusy(id) && { type: 'coordinator_lost', remedies: ['takeover'] }]),
    ),
    ...plans.flatMap((plan) => inRun(plan.run, needsOfPlan(plan))),
    ...alarms.filter(isRecent).map((alarm) => needOfAlarm(alarm, situation)),
    // Skips the held or blocked work of planned tasks, which `needsOfPlan` has listed.
    ...dispatches.flatMap(({ id, run, worker, held, landing }) => {
      const need = held ? needOfHeld(worker, id, held) : landing?.blocked && needOfBlocked(worker, id, landing);
      return need && !plans.some(({ stuck }) => stuck.some(({ dispatch }) => dispatch === id)) ? { ...need, run } : [];
    }),
    ...workers.flatMap((worker) => {
      const dispatch = active.get(worker.id);
      return dispatch ? inRun(worker.run, needsOfDispatch(worker, dispatch)) : [];
    }),
  ];
}

/** Flattens a status and its subruns, which are the runs that its workers coordinate. */
export function situationOf({ subruns, ...status }: Status): Required<Situation> {
  const members = [status, ...subruns];
  return {
    ...status,
    plans: status.plans ?? [],
    runs: [...status.runs, ...subruns.map(({ run }) => run)],
    workers: members.flatMap(({ workers }) => workers),
    dispatches: members.flatMap(({ dispatches }) => dispatches),
  };
}

/** The kind of need that an event announces. The daemon may retry a planned task, so only `task_failed` announces its failure. */
export function needRaisedBy(event: Event, isOfPlannedTask: boolean): Need['type'] | false {
  const byEvent: Record<EventType, Need['type'] | false> = {
    worker_done: !isOfPlannedTask && 'report' in event && event.report.outcome === 'failed' && 'failure',
    check_failed: !isOfPlannedTask && 'failure',
    worker_exited: !isOfPlannedTask && 'state' in event && event.state === 'exited' && 'exited',
    limit_reached: !isOfPlannedTask && event.worker !== null && 'failure',
    question: 'question',
    escalation: 'escalation',
    permission_needed: 'permission',
    worker_idle: 'idle',
    report_refused: 'report_refused',
    start_unknown: 'start_unknown',
    silent: 'silent',
    link_down: 'link_down',
    task_gated: 'gate',
    task_held: 'held',
    task_failed: 'task_failed',
    landing_blocked: 'landing_blocked',
    landed: false,
    report_amended: false,
    rebound: false,
    link_up: false,
    run_settled: false,
  };
  return byEvent[event.type];
}
