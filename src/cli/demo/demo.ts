import { quote } from '../../../protocol/commands.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { paint } from '../render/style.ts';
import { write } from '../streams.ts';
import type { Verb } from '../verb.ts';
import type { Finished } from './run-command.ts';
import { DemoWorld, type Participant } from './world.ts';

type Expected = [status: number, output: RegExp];

const FENCED: Expected = [3, /^consumer_fenced/];

/** Prints each command with its real output, and stops at the first whose result is not the expected one. */
class Narrator {
  readonly steps: (Finished & { who: string; command: string })[] = [];
  readonly #say: (text: string) => void;

  constructor(isQuiet: boolean) {
    this.#say = (text) => isQuiet || write(1, `${text}\n`);
  }

  scene(title: string): void {
    this.#say(paint('bold', `${this.steps.length > 0 ? '\n' : ''}# ${title}`));
  }

  prompt(participant: Participant, argv: string[]): void {
    this.#say(
      `${paint('cyan', `${participant.name}$`)} ${argv.map((word) => (/^\w+=\S*$/.test(word) ? word : quote(word))).join(' ')}`,
    );
  }

  outcome(participant: Participant, argv: string[], finished: Finished, [status, output]: Expected): string {
    this.steps.push({ who: participant.name, command: argv.join(' '), ...finished });
    this.#say(`${finished.output}${finished.status === 0 ? '' : paint('dim', `(exit status ${finished.status})`)}`.trimEnd());
    if (finished.status === status && output.test(finished.output)) return finished.output;
    throw new SaidsoError(
      'internal',
      `The demo expected exit status ${status} and ${output} from: ${argv.join(' ')}`,
      'Please report it.',
    );
  }

  async step(participant: Participant, argv: string[], expected: Expected): Promise<string> {
    this.prompt(participant, argv);
    return this.outcome(participant, argv, await participant.run(argv), expected);
  }
}

async function play(world: DemoWorld, narrator: Narrator): Promise<void> {
  const { coordinator } = world;
  await world.createProject();
  const saidso = (participant: Participant, args: string[], expected: Expected): Promise<string> =>
    narrator.step(participant, ['saidso', ...args], expected);
  const start = (name: string, task: string, ...flags: string[]): Promise<Participant> =>
    world.startWorker(name, () =>
      saidso(coordinator, ['start', name, '--background', '--task', task, ...flags, '--', 'agent'], [0, /starting/]),
    );

  narrator.scene('A coordinator starts two workers. Each is pinned before it runs, and one gets a git worktree of its own.');
  await saidso(coordinator, ['run', 'create', 'demo', '--pin', String(process.pid)], [0, /run demo/]);
  const api = await start('api', 'Add a /health endpoint');
  const docs = await start('docs', 'Document it', '--worktree');

  narrator.scene('The coordinator tries to report as a worker, with and without its environment.');
  await saidso(coordinator, ['done', 'All good', '--from', 'api'], FENCED);
  const bare = ['env', '-i', `${world.directory}/bin/saidso`, '--home', world.home];
  await narrator.step(coordinator, [...bare, 'done', 'All good', '--from', 'api'], FENCED);

  narrator.scene('A sibling tries.');
  await saidso(docs, ['done', 'All good', '--from', 'api'], FENCED);

  narrator.scene('The real worker asks, is answered, and reports. It needs no id and no token.');
  const ask = ['saidso', 'ask', 'Which port?', '--options', '80,8080'];
  narrator.prompt(api, ask);
  const asking = api.run(ask);
  const question = /reply (\w+)/.exec(await saidso(coordinator, ['wait'], [0, /api asks/]))?.[1] as string;
  await saidso(coordinator, ['reply', question, '8080'], [0, /answered api/]);
  narrator.scene('That ends the wait of `saidso ask`, which prints:');
  narrator.outcome(api, ask, await asking, [0, /^8080\n$/]);
  await saidso(api, ['done', 'Added /health on port 8080'], [0, /^succeeded/]);
  await saidso(coordinator, ['wait'], [0, /api succeeded/]);

  narrator.scene('A third worker gets a check. It says that all tests pass, and they do not.');
  const sum = await start('sum', 'Fix add()', '--worktree', '--check', 'sh test.sh');
  await narrator.step(sum, ['sh', '-c', 'echo "add() { expr \\$2 - \\$1; }" > add.sh'], [0, /^$/]);
  await saidso(sum, ['done', 'Fixed; all tests pass', '--file', 'add.sh'], [3, /^check_failed[\s\S]*FAIL/]);
  narrator.scene('It empties the failing test. Now the check passes, but not with the test as it was given.');
  await narrator.step(sum, ['sh', '-c', 'echo "echo ok" > test/add.sh'], [0, /^$/]);
  await saidso(sum, ['done', 'Now all tests pass'], [3, /^check_failed[\s\S]*only with your edits to test\/add\.sh/]);
  narrator.scene('It puts the test back, and fixes the code. Now the report counts, and git says what was really changed.');
  await narrator.step(sum, ['git', 'checkout', '-q', 'test/add.sh'], [0, /^$/]);
  await narrator.step(sum, ['sh', '-c', 'echo "add() { expr \\$1 + \\$2; }" > add.sh'], [0, /^$/]);
  await saidso(sum, ['done', 'Fixed and documented', '--file', 'add.sh', '--file', 'README.md'], [0, /^succeeded/]);
  await saidso(coordinator, ['wait'], [0, /check: passed[\s\S]*only claimed, not changed: README/]);
  await saidso(coordinator, ['merge', 'sum'], [0, /^merged/m]);

  narrator.scene('The docs worker dies, and is noticed.');
  narrator.prompt(coordinator, ['kill', '-9', String(docs.pid)]);
  process.kill(docs.pid, 'SIGKILL');
  await saidso(coordinator, ['wait'], [0, /docs exited/]);

  narrator.scene('Two workers begin together. One renames add() to plus(), and the other calls add(). Each passes its check.');
  const checked = ['--worktree', '--check', 'sh test.sh'];
  const rename = await start('rename', 'Rename add() to plus()', ...checked, '--allow-test-edits');
  const twice = await start('twice', 'Add twice()', ...checked);
  const edit = (participant: Participant, line: string): Promise<string> =>
    narrator.step(participant, ['sh', '-c', line], [0, /^$/]);
  await edit(rename, 'for f in add.sh test/add.sh; do sed "s/add\\([( ]\\)/plus\\1/g" $f > new && mv new $f; done');
  await saidso(rename, ['done', 'Renamed'], [0, /^succeeded/]);
  await edit(
    twice,
    'echo ". ./add.sh; twice() { add \\$1 \\$1; }" > twice.sh; echo ". ./twice.sh; twice 2 | grep -qx 4" > test/twice.sh',
  );
  await saidso(twice, ['done', 'Added, with a test'], [0, /^succeeded/]);
  narrator.scene('git sees no clash, but together they fail. The branch takes the first, and not the second.');
  await saidso(
    coordinator,
    ['merge', '--all'],
    [1, /merged rename[\s\S]*left twice \(check_failed\)[\s\S]*add: (command )?not found/],
  );
  narrator.scene(
    'The second is sent back on top of the first, fixes its call, and lands. A plan with --land does all this by itself.',
  );
  const sentBack = await saidso(coordinator, ['retry', 'twice', '--onto', 'main'], [0, /^twice starting/]);
  await edit(twice, 'echo ". ./add.sh; twice() { plus \\$1 \\$1; }" > twice.sh');
  await saidso(twice, ['done', 'Calls plus()', '--dispatch', /starting (\w+)/.exec(sentBack)?.[1] as string], [0, /^succeeded/]);
  await saidso(coordinator, ['merge', 'twice'], [0, /^merged twice/m]);
  narrator.scene('The branch is green, with one commit for each task.');
  await narrator.step(
    coordinator,
    ['git', 'log', '--format=%s'],
    [0, /^Add twice\(\)\nRename add\(\) to plus\(\)\nFix add\(\)\nBegin\n$/],
  );
  await narrator.step(coordinator, ['sh', 'test.sh'], [0, /^ok/]);
}

export const demoVerb: Verb = {
  name: 'demo',
  summary: 'Watch saidso at work, with real processes in a scratch home',
  operands: [],
  options: {},
  example: 'saidso demo',
  async run(args) {
    const world = new DemoWorld();
    const narrator = new Narrator(args.has('json'));
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => world.tearDown().finally(() => process.exit(1)));
    try {
      await play(world, narrator);
    } finally {
      await world.tearDown();
    }
    args.print(
      { steps: narrator.steps },
      () => '\nEvery step went as it should. The daemon, the workers and their home are gone.',
    );
  },
};
