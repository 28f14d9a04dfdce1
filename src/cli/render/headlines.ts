// The top of the status page: what needs somebody, each with commands that work in the pane that shows it.

import { DEFAULTS } from '../../../protocol/limits.ts';
import type { Result } from '../../../protocol/methods.ts';
import type { Alarm, Dispatch, Worker } from '../../../protocol/objects.ts';
import { isFinal } from '../../../protocol/states.ts';
import { quote } from '../../text/quote.ts';
import type { Concern } from './attention.ts';
import { command } from './commands.ts';
import { age, oneLine, paint } from './style.ts';
import { clip } from './table.ts';
import { taskConcern } from './tasks.ts';

type Status = Result<'status'>;

export interface Headline extends Concern {
  who: string;
  run: string;
  /** For an alarm: its event, and its dispatch, whose worker may have lost the name since. */
  seq?: number;
  dispatch?: string;
}

/** So that one loud worker does not push the others off the page. */
const ALARMS_PER_DISPATCH = 3;

interface Member {
  worker: Worker;
  dispatch: Dispatch | undefined;
}

function remedyFor({ type, dispatch: id }: Alarm, { worker, dispatch: newest }: Member): string | undefined {
  if (type === 'escalation') return `tell ${quote(worker.name)} TEXT`;
  return newest && isFinal(newest.state) && newest.attempt < DEFAULTS.failedAttempts ? `retry ${id}` : undefined;
}

/** `scope` is the --run flag that a name in this run needs. */
export function alarmHeadlines({ alarms = [] }: Status, run: string, members: Member[], scope: string): Headline[] {
  const isRecent = (alarm: Alarm, at: number): boolean =>
    alarms.slice(at).filter(({ dispatch }) => dispatch === alarm.dispatch).length <= ALARMS_PER_DISPATCH;
  return alarms
    .filter((alarm, at) => alarm.run === run && isRecent(alarm, at))
    .map((alarm) => {
      const member = members.find(
        ({ worker }) => worker.name === alarm.worker && worker.run === run && worker.presence === 'present',
      );
      const remedy = member && remedyFor(alarm, member);
      const firstLine = oneLine(alarm.text.trimStart().split('\n', 1)[0] ?? '');
      return {
        who: alarm.worker,
        seq: alarm.seq,
        dispatch: alarm.dispatch,
        run,
        what: `${alarm.type === 'failure' ? 'failed' : 'escalated'} (${age(alarm.at)})${firstLine && `: ${firstLine}`}`,
        commands: [command(`show ${alarm.dispatch}`), ...(remedy ? [command(remedy + scope)] : [])],
      };
    });
}

export function planHeadlines(
  { run, jobs, counts, stuck, obstacle }: NonNullable<Status['plans']>[number],
  scope: string,
): Headline[] {
  const unlisted = (counts.gated ?? 0) + (counts.failed ?? 0) - stuck.length;
  const others: (Concern | false)[] = [
    unlisted > 0 && { what: `has ${unlisted} more that are gated or have failed`, commands: [command(`task list${scope}`)] },
    obstacle !== undefined && { what: `cannot launch its tasks: ${oneLine(obstacle)}`, commands: [command(`task list${scope}`)] },
    jobs === 0 && counts.queued !== undefined && { what: 'is paused', commands: [command(`run jobs ${DEFAULTS.jobs}${scope}`)] },
  ];
  return [
    ...stuck.map((task) => ({ ...taskConcern(task, scope), who: task.name, run })),
    ...others.filter((concern) => concern !== false).map((concern) => ({ ...concern, who: 'this run', run })),
  ];
}

/** A reader who is not in a run is first shown the `run join`. One who cannot join it is shown no commands. */
export function headlineLines({ yours, joins = [] }: Status, headlines: Headline[], width: number): string[] {
  const joined = new Set<string>();
  return headlines.flatMap(({ who, run, what, commands, needsNoJoin }) => {
    const join = joins.find((each) => each.run === run)?.command;
    const first = join && !joined.has(run) && !needsNoJoin ? [command(join.replace('saidso ', ''))] : [];
    if (first.length > 0) joined.add(run);
    // An older daemon does not say whose a run is.
    const shown = join || (yours?.includes(run) ?? true) ? [...first, ...commands] : [];
    return [paint('yellow', clip(`! ${who} ${what}`, width)), ...shown.map((each) => `    ${each}`)];
  });
}
