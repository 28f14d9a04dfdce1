import type { Result } from '../../../protocol/methods.ts';
import type { Dispatch, Question, Refusal, Report, Worker } from '../../../protocol/objects.ts';
import { age, describeActor, describeOptions, oneLine } from '../../text/describe.ts';
import { plural } from '../../text/plural.ts';
import { describeUsage } from '../../text/usage.ts';
import { dataLine, describeEarlierSuccess, NOT_RECHECKED, proofSection } from './proof.ts';
import { paintState } from './states.ts';
import { indent, lines, paint } from './style.ts';

export function describePlace({ pid, pane, host, logFile }: Worker): string {
  return [pid ? `pid ${pid}` : 'not yet started', pane && `pane ${pane}`, host && `on ${host}`, logFile && `log ${logFile}`]
    .filter(Boolean)
    .join(', ');
}

export function reportBody({ summary, files, data, because, title }: Omit<Report, 'outcome'>): string {
  return lines(
    indent(summary),
    ...files.map((file) => `  file: ${oneLine(file)}`),
    dataLine(data),
    title && `  title: ${oneLine(title)}`,
    because && `  because: ${oneLine(because)}`,
  );
}

export function refusalBody({ text, files, data, because, title, reason }: Refusal): string {
  return lines(reason && `why: ${oneLine(reason)}`, reportBody({ summary: text ?? '', files, data, because, title }));
}

export function dispatchLine(dispatch: Dispatch): string {
  const { worker, id, settledBy, report, held } = dispatch;
  const decided = settledBy === 'coordinator' && report ? " (the coordinator's decision)" : '';
  return `${worker} ${paintState(dispatch)} ${id}${decided}${held ? ' (until you approve it)' : ''}`;
}

function renderQuestion(question: Question): string {
  const { id, text, answer, open, askedAt } = question;
  return lines(
    `question ${id}, ${age(askedAt)} ago${describeOptions(question)}${open ? ', open' : ''}:`,
    indent(text),
    answer !== null && `answer:\n${indent(answer)}`,
  );
}

function renderRefusal(refusal: Refusal): string {
  const { id, method, code, caller, at, accepted } = refusal;
  const heading = `refused ${id}, ${age(at)} ago: ${method} by ${describeActor(caller)}, ${code}${accepted ? ', since accepted' : ''}`;
  return lines(heading, refusalBody(refusal));
}

export function renderDispatch({ dispatch, worktree }: Result<'dispatch_show'>): string {
  const { report, settledBy, phase, attempt, lastCallAt, unreadAtReport } = dispatch;
  const facts = [
    `dispatched ${age(dispatch.createdAt)} ago`,
    lastCallAt ? `last seen ${age(lastCallAt)} ago` : 'never seen',
    phase && `phase ${oneLine(phase)}`,
    attempt > 1 && `attempt ${attempt}`,
    dispatch.usage && describeUsage(dispatch.usage),
  ];
  const heading = settledBy === 'worker' ? 'report' : 'refused report, accepted by the coordinator';
  return lines(
    dispatchLine(dispatch),
    paint('dim', facts.filter(Boolean).join(', ')),
    `task:\n${indent(dispatch.task)}`,
    dispatch.handover && `handed over:\n${indent(dispatch.handover)}`,
    dispatch.note && `sent back with the note:\n${indent(dispatch.note)}`,
    report &&
      lines(
        `${heading}${unreadAtReport > 0 ? `, made with ${plural(unreadAtReport, 'message')} unread` : ''}:`,
        reportBody(report) || '  (no summary)',
      ),
    ...dispatch.amendments.map(
      (amendment) => `amended${dispatch.check || worktree ? NOT_RECHECKED : ''}:\n${reportBody(amendment)}`,
    ),
    proofSection(dispatch, worktree),
    dispatch.earlierSuccess && describeEarlierSuccess(dispatch.earlierSuccess),
    dispatch.reason && `reason:\n${indent(dispatch.reason)}`,
    ...dispatch.questions.map(renderQuestion),
    ...dispatch.escalations.map(({ text, at }) => `escalated ${age(at)} ago:\n${indent(text)}`),
    ...dispatch.refusals.map(renderRefusal),
  );
}
