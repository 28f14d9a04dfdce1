// A run's report as JUnit XML, with one test case for each task.

import XmlBuilder from 'fast-xml-builder';
import type { ReportedTask, RunReport } from '../../protocol/methods/run-report.ts';
import { isCancelledAtLimit } from '../../protocol/states.ts';
import { headline, needItems, overview, workedMs } from './overview.ts';
import { PLAIN, visibleLine } from './quoting.ts';
import { elapsedMs, isDone, outcomeWord, plainDetails, whyNotDone } from './task.ts';

function seconds(ms: number): string {
  return (ms / 1000).toFixed(3);
}

/** A task that a run's limit cancelled counts as a failure. Otherwise a run that ran out of time would look green. */
function verdictOf(task: ReportedTask): 'passed' | 'failure' | 'skipped' {
  const { outcome, cause } = task;
  if (isDone(task)) return 'passed';
  const isOverLimit = isCancelledAtLimit({ state: outcome, cause });
  return outcome === 'failed' || outcome === 'not_landed' || outcome === 'held' || isOverLimit ? 'failure' : 'skipped';
}

function testCase(task: ReportedTask, className: string, report: RunReport): object {
  const [verdict, details, why] = [verdictOf(task), plainDetails(task, report, PLAIN), whyNotDone(task, report)];
  const message = visibleLine(why ? `${outcomeWord(task)}: ${why}` : outcomeWord(task));
  return {
    '@name': visibleLine(task.name),
    '@classname': className,
    '@time': seconds(elapsedMs(task, report.at)),
    ...(verdict === 'failure' && { failure: { '@message': message, '@type': task.cause ?? task.outcome, '#text': details } }),
    ...(verdict === 'skipped' && { skipped: { '@message': message } }),
    ...(verdict !== 'failure' && details && { 'system-out': details }),
  };
}

export function reportAsJunit(report: RunReport): string {
  const { run, tasks, at } = report;
  const name = visibleLine(run.name);
  const repeats = new Map<string, number>();
  const testcase = tasks.map((task) => {
    // A worker may have had several tasks by hand, and CI services keep only one case for each class and name.
    const repeat = (repeats.get(task.name) ?? 0) + 1;
    repeats.set(task.name, repeat);
    return testCase(task, repeat === 1 ? name : `${name} (${repeat})`, report);
  });
  const count = (verdict: string): number => tasks.filter((task) => verdictOf(task) === verdict).length;
  const totals = { '@tests': tasks.length, '@failures': count('failure'), '@errors': 0, '@time': seconds(workedMs(report)) };
  const startedAt = tasks.reduce((first, { startedAt }) => (startedAt && startedAt < first ? startedAt : first), at);
  const testsuite = {
    '@name': name,
    ...totals,
    '@skipped': count('skipped'),
    // JUnit's schema takes neither a fraction nor a zone.
    '@timestamp': startedAt.slice(0, 19),
    testcase,
    'system-out': [headline(report, PLAIN), overview(report, PLAIN), '', ...needItems(report, PLAIN)].join('\n').trimEnd(),
  };
  return new XmlBuilder({
    attributeNamePrefix: '@',
    ignoreAttributes: false,
    // Otherwise a task that is named "true" would get an attribute with no value.
    suppressBooleanAttributes: false,
    suppressEmptyNode: true,
    format: true,
  }).build({ '?xml': { '@version': '1.0', '@encoding': 'UTF-8' }, testsuites: { '@name': 'saidso', ...totals, testsuite } });
}
