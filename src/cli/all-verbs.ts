import { SaidsoError } from '../../protocol/errors.ts';
import { VERSION } from '../../protocol/version.ts';
import { didYouMean } from '../text/suggest.ts';
import { findVerb } from './arguments.ts';
import { completionVerb } from './completions.ts';
import { demoVerb } from './demo/demo.ts';
import { execute, printPlain, wantsHelp } from './execute.ts';
import { overview } from './help.ts';
import { ignoringRun, type Verb } from './verb.ts';
import { agentVerbs } from './verbs/agents.ts';
import { briefVerbs } from './verbs/briefs.ts';
import { closeVerb } from './verbs/close.ts';
import { daemonVerbs } from './verbs/daemon.ts';
import { dispatchVerbs } from './verbs/dispatches.ts';
import { eventVerbs } from './verbs/events.ts';
import { hookVerb, wakeVerb } from './verbs/hook.ts';
import { linkVerbs } from './verbs/links.ts';
import { inboxVerb, tellVerb } from './verbs/mail.ts';
import { mcpVerb } from './verbs/mcp.ts';
import { orcaVerbs } from './verbs/orca.ts';
import { outputVerbs } from './verbs/output.ts';
import { planVerbs } from './verbs/plans.ts';
import { askVerb, replyVerb } from './verbs/questions.ts';
import { relayVerb } from './verbs/relay.ts';
import { reportVerbs } from './verbs/reports.ts';
import { restartVerb } from './verbs/restart.ts';
import { runReportVerb } from './verbs/run-report.ts';
import { runVerbs } from './verbs/runs.ts';
import { serveVerb } from './verbs/serve.ts';
import { statusVerbs } from './verbs/status.ts';
import { taskVerbs } from './verbs/tasks.ts';
import { workerVerbs } from './verbs/workers.ts';
import { worktreeVerbs } from './verbs/worktrees.ts';
import { beforeDashes, leadingWords } from './words.ts';

export const ALL_VERBS: Verb[] = [
  ...[...planVerbs, runReportVerb, ...taskVerbs, ...statusVerbs, ...eventVerbs, ...outputVerbs, ...worktreeVerbs],
  ...[...workerVerbs, restartVerb, closeVerb, ...dispatchVerbs, replyVerb, tellVerb],
  ...[...reportVerbs, askVerb, ...briefVerbs, inboxVerb, ...orcaVerbs],
  ...[...runVerbs, ...linkVerbs].map((verb) => ('run' in verb.options ? verb : ignoringRun(verb))),
  ...[...agentVerbs, mcpVerb, hookVerb, wakeVerb],
  ...[demoVerb, serveVerb, ...daemonVerbs, relayVerb, completionVerb(() => ALL_VERBS)],
];

/** The order of the help and of the manual. Every verb is in one group. */
const GROUPS = {
  'To run a plan': 'plan, status, results, diff, task approve, retry, merge, report',
  'To steer it': 'reply, output, show, task list, task add, task retry, task cancel, wait, log',
  'Runs and hosts':
    'run list, run join, run leave, run takeover, run create, run set, run jobs, prune, link add, link list, link remove',
  'Workers without a plan': 'start, adopt, dispatch, tell, attach, restart, rebind, accept, stop, abandon, release, close',
  'What a worker runs': 'brief, done, ask, escalate, heartbeat, inbox, whoami, send, check',
  'Set-up and plumbing':
    'demo, doctor, setup, completion, mcp, hook, wake, serve, daemon status, daemon restart, daemon stop, relay',
};

export function verbsByGroup(): Record<string, Verb[]> {
  const named = (name: string): Verb[] => ALL_VERBS.filter((verb) => verb.name === name);
  return Object.fromEntries(Object.entries(GROUPS).map(([title, names]) => [title, names.split(', ').flatMap(named)]));
}

/** Other tools' names for saidso's verbs. They are only suggested, never run. */
const FOREIGN_VERBS = new Map([
  ['ls', 'status'],
  ['ps', 'status'],
  ['kill', 'stop'],
  ['logs', 'output'],
  ['tail', 'output'],
  ['rm', 'close'],
]);

export async function runAnyVerb(argv: string[]): Promise<number> {
  const found = findVerb(ALL_VERBS, argv);
  if (found) return execute(found.verb, found.rest);
  const indexes = leadingWords(argv);
  const [first, second] = indexes.map((at) => argv[at]);
  if (first === 'help') return runAnyVerb(['--help', ...argv.filter((_, at) => at !== indexes[0])]);
  if (first === undefined) {
    if (beforeDashes(argv).includes('--version')) return printPlain(argv, 'version', VERSION);
    if (wantsHelp(argv)) return printPlain(argv, 'help', overview(verbsByGroup()));
    throw new SaidsoError('usage', 'Give a verb, such as plan, status or results.', 'saidso --help');
  }
  const family = ALL_VERBS.filter(({ name }) => name.startsWith(`${first} `));
  if (family.length === 0) {
    const meant = FOREIGN_VERBS.get(first);
    if (meant) throw new SaidsoError('usage', `There is no verb ${first}. Did you mean ${meant}?`, `saidso ${meant} --help`);
    const suggestion = didYouMean(
      first,
      ALL_VERBS.map(({ name }) => name.split(' ')[0] as string),
    );
    throw new SaidsoError('usage', `There is no verb ${first}.${suggestion}`, 'saidso --help');
  }
  if (wantsHelp(argv)) return printPlain(argv, 'help', overview({ Verbs: family }));
  const names = family.map(({ name }) => name);
  throw new SaidsoError(
    'usage',
    `Give one of: ${names.join(', ')}.${second ? didYouMean(`${first} ${second}`, names) : ''}`,
    `saidso ${first} --help`,
  );
}
