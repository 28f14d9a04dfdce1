import { TEXT } from '../../../protocol/commands.ts';
import type { Event } from '../../../protocol/events.ts';
import type { Result } from '../../../protocol/methods.ts';
import type { Need } from '../../../protocol/needs.ts';
import { needRaisedBy } from '../../rules/needs.ts';
import { age, describeActor, describeExit, describeOptions, oneLine } from '../../text/describe.ts';
import { describeNeed, mainRemedy, remedyCommand, subjectOf } from '../../text/needs.ts';
import { plural } from '../../text/plural.ts';
import { command, spell } from './commands.ts';
import { refusalBody, reportBody } from './dispatch.ts';
import { describeBatch } from './landing.ts';
import { heldLines, NOT_RECHECKED, proofLines } from './proof.ts';
import { describeCounts, paintState } from './states.ts';
import { indent, lines, paint } from './style.ts';
import { clip } from './table.ts';

const CAUSES = new Map([
  ['no_report', 'it ended its turn without a report'],
  ['background', 'it ended its turn without a report, and left a command running. It goes on if that ends'],
  ['interrupted', 'a person interrupted it'],
  ['check_failed', 'its check failed after its turn had ended'],
]);

function describeCause(cause = 'no_report'): string {
  return CAUSES.get(cause) ?? `an error ended its turn (${oneLine(cause)})`;
}

/** An event's heading, and its body if it has one. */
function describe(event: Event): [string, string?] {
  switch (event.type) {
    case 'worker_done': {
      const { outcome } = event.report;
      const unread = event.unread > 0 ? `, with ${plural(event.unread, 'message')} unread` : '';
      return [
        `${paintState({ state: outcome })}${unread}`,
        lines(reportBody(event.report), event.proof && proofLines(event.proof, outcome === 'succeeded' ? 'passed' : undefined)),
      ];
    }
    case 'check_failed':
      return [
        `${paint('red', 'failed its check')}, after reporting success`,
        lines(indent(event.check.summary), proofLines(event.proof, 'failed'), indent(event.check.tail)),
      ];
    case 'report_amended':
      return [`amended its report${event.unproven ? NOT_RECHECKED : ''}`, reportBody(event.report)];
    case 'report_refused': {
      const { caller, code } = event.refusal;
      return [`had a report refused (${code}), from ${describeActor(caller)}`, refusalBody(event.refusal)];
    }
    case 'question':
      return [`${paint('yellow', 'asks')}${describeOptions(event.question)}`, indent(event.question.text)];
    case 'escalation':
      return [paint('yellow', 'escalates'), indent(event.text)];
    case 'worker_exited':
      if (event.state === 'stopped') return ['has stopped'];
      return [
        `${paint('red', 'exited')}${describeExit(event.exit)}${event.exit ? ',' : ''} without a report`,
        indent(lines(event.reason, event.tail)),
      ];
    case 'start_unknown':
      return ['has not called in since it was given its task; it may still be working'];
    case 'silent':
      return ['has gone silent; it may still be working'];
    case 'worker_idle':
      return [`is ${paint('yellow', 'idle')}: ${describeCause(event.cause)}`, indent(event.lastMessage ?? '')];
    case 'permission_needed': {
      const tool = event.tool ? ` for ${oneLine(event.tool)}` : '';
      const what = event.denied
        ? `was ${paint('yellow', 'denied permission')}${tool}: it is headless, so allow that in its arguments or settings`
        : `is ${paint('yellow', 'waiting for permission')}${tool}: a person must answer it`;
      return [what, indent(event.command ?? '')];
    }
    case 'rebound':
      return [event.restart ? `was restarted, as pid ${event.pid}` : `is now pid ${event.pid}`];
    case 'link_down':
      return [`link ${event.link} is ${paint('red', 'down')}`, indent(event.reason)];
    case 'link_up':
      return [`link ${event.link} is up`];
    case 'task_gated':
      return [`${paint('yellow', 'waits at its gate')}`, indent(event.gate)];
    case 'task_held':
      return [`is ${paint('yellow', 'held')} for approval`, heldLines(event.held)];
    case 'task_failed':
      return [`${paint('red', 'failed')}, and is not tried again by itself`, indent(event.reason)];
    case 'landed':
      return [
        `${paint('green', 'landed')} on ${event.branch}${event.commit ? ` as ${event.commit.slice(0, 12)}` : ''}${describeBatch(event.commit, event.checked)}`,
      ];
    case 'landing_blocked':
      return [`${paint('yellow', 'cannot land')} on ${event.branch}`, indent(event.reason)];
    case 'limit_reached':
      return [
        event.worker === null ? 'the run was stopped at a limit' : `was ${paint('yellow', 'stopped')} at a limit`,
        indent(event.reason),
      ];
    case 'run_settled':
      return [`no task is left to run: ${describeCounts(event.counts, event.held)}`];
    default:
      // From a newer daemon. An event of this release that has no case above does not compile.
      return [(event satisfies never as Event).type];
  }
}

function announces(need: Need, event: Event): boolean {
  return (
    needRaisedBy(event, false) === need.type &&
    (need.dispatch ? need.dispatch === event.dispatch : need.name === event.worker) &&
    (event.type !== 'question' || event.question.id === need.id)
  );
}

/** The needs whose events were read earlier. Open questions have reminders of their own. */
function earlierNeeds({ events, needs = [] }: Result<'wait'>, scope: string[]): string[] {
  return needs
    .filter((need) => need.type !== 'question' && !events.some((event) => announces(need, event)))
    .map((need) => {
      const remedy = mainRemedy(need) ?? need.remedies[0];
      const next = remedy && `next: ${spell(remedyCommand(need, remedy, scope.length === 0))}`;
      return lines(clip(`still open: ${subjectOf(need)} ${describeNeed(need)}`, 200), next);
    });
}

/** The command for each event that still needs one. A need is shown at the last event that announces it. */
function nextSteps({ events, needs = [] }: Result<'wait'>, scope: string[]): Map<Event | undefined, string> {
  // A restart would give up the chance to accept a refused report.
  const isOutranked = ({ type, dispatch }: Need): boolean =>
    type === 'exited' && needs.some((other) => other.type === 'report_refused' && other.dispatch === dispatch);
  const steps = new Map<Event | undefined, string>();
  for (const need of needs.filter((each) => !isOutranked(each))) {
    const remedy = mainRemedy(need);
    if (remedy)
      steps.set(
        events.findLast((event) => announces(need, event)),
        spell(remedyCommand(need, remedy, scope.length === 0)),
      );
  }
  for (const event of events) if (event.type === 'run_settled') steps.set(event, command('results', scope));
  return steps;
}

function renderEvent(event: Event, next: string | undefined): string {
  const [what, body] = describe(event);
  const heading = [
    paint('dim', `#${event.seq}`),
    event.worker && paint('bold', event.worker),
    what,
    paint('dim', `(${age(event.at)} ago)`),
  ];
  return lines(heading.filter(Boolean).join(' '), body, next && `next: ${next}`);
}

/** `scope` is the --run flag that a name needs, if it needs one. */
export function renderWait(result: Result<'wait'>, scope: string[], untilNeeded = false): string {
  const { events, openQuestions } = result;
  const steps = nextSteps(result, scope);
  const fresh = new Set(events.map((event) => event.type === 'question' && event.question.id));
  const reminders = openQuestions
    .filter(({ id }) => !fresh.has(id))
    .map(
      ({ id, worker, text, askedAt }) =>
        `still open: ${worker} asked ${age(askedAt)} ago: ${clip(oneLine(text), 60)}\nnext: ${command('reply', id, TEXT)}`,
    );
  return lines(
    ...(events.length > 0
      ? events.map((event) => renderEvent(event, steps.get(event)))
      : [untilNeeded ? 'Nothing new needs you.' : 'No events yet.']),
    ...reminders,
    ...(untilNeeded ? earlierNeeds(result, scope) : []),
    result.remaining === 0 && 'Nothing is at work.',
  );
}
