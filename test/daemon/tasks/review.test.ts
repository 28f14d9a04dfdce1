import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { appends, CHECK, does, LIBRARY, landingScene, writes } from '../../support/landing.ts';
import { becomes, planFile, read, script, states, taskNamed } from '../../support/plans.ts';
import { pruneAll, Repository, sh } from '../../support/repository.ts';
import { APPROVES, asks, CENTS, reviewedBy, verdict, wantsCents } from '../../support/reviews.ts';
import { appears, awaiting, touch } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

const verdictsOf = ({ reviews }) => reviews.map((review) => review.verdict);
const playerAs = (world, name) => ({ review: { command: world.standIn(name) } });

test('a reviewer sends work back until it is right, with one job at a time, and only that lands', async ({ world }) => {
  const scene = await landingScene(world);
  const author = does(`saidso brief > ${world.path('brief')}; ${CENTS}`, { check: CHECK });
  const reviewer = reviewedBy(`saidso brief >> ${world.path('briefs')}; echo meddled > other; ${wantsCents}`, {
    task: 'Mind the money.',
  });
  const results = await scene.plan(
    { a: { ...author, ...reviewer }, b: does('cp price b', { after: ['a'] }) },
    { land: 'night', jobs: 1 },
  );

  expect(Object.keys(results)).toEqual(['a', 'b']);
  expect(results.a).toMatchObject({ held: null, landing: { state: 'landed' } });
  expect(results.a.reviews).toEqual([
    { verdict: 'changes', summary: 'Not yet', comments: [{ path: 'price', line: 1, text: 'Use cents' }] },
    { verdict: 'approve', summary: 'fine', comments: [] },
  ]);
  expect([scene.repo.git('show', 'night:b'), scene.repo.holds('other', 'meddled')]).toEqual(['cents', false]);
  expect([scene.trailers('Saidso-Review', 'night~'), scene.trailers('Saidso-Review', 'night')]).toEqual([['a.review'], []]);
  expect(read(world, 'brief')).toContain('> Not yet\n> price:1: Use cents');
  const [, first, second] = read(world, 'briefs').split('You are worker a.review.');
  for (const part of ['special-cases the tests', 'Mind the money.', '> a task', `> ${CHECK}`, '> +floats'])
    expect(first).toContain(part);
  expect(second).toMatch(/asked for changes:\n> Not yet.*changed since then.*> -floats\n> \+cents.*The whole change/s);
  expect((await scene.coordinator.events()).filter(({ type }) => /task_failed|task_held/.test(type))).toEqual([]);

  await pruneAll(scene.coordinator);
  expect(scene.repo.inventory()).toEqual(['main', 'night']);
  expect(scene.repo.git('for-each-ref', 'refs/saidso')).not.toContain('review');
});

test('only the reviewer can give a review, and its comments must be about the change', async ({ world }) => {
  const scene = await landingScene(world);
  const { coordinator } = scene;
  await scene.give({
    a: { task: 't', background: true, command: world.standIn('a'), env: { KEY: 'k' }, ...playerAs(world, 'critic') },
  });
  const author = await world.player('a');
  await sh(author, "rm spare.sh; printf 'one\\ntwo' > 'né [1].txt'; : > empty");
  const { dispatch, warning } = await author.saidso('done');
  expect(warning).toContain('A reviewer reads your work next');
  const critic = await world.player('critic');
  expect([critic.env.SAIDSO_BASE, critic.env.KEY]).toEqual([scene.head(), 'k']);
  expect((await sh(critic, 'git rev-parse HEAD; git status --short')).trim()).toBe(dispatch.changes.commit);

  const stranger = await world.script('stranger');
  await stranger.refused(
    'caller_unverified',
    'done',
    '--dispatch',
    (await critic.saidso('brief')).dispatch.id,
    ...verdict('approve'),
  );
  await coordinator.refused('consumer_fenced', 'done', '--from', 'a.review', ...verdict('approve'));
  await critic.refused('consumer_fenced', 'task', 'approve', 'a');
  await critic.refused('invalid_params', 'done');
  await critic.refused('invalid_params', 'done', ...verdict('lgtm'));
  const refusalOf = async (comment) =>
    (await critic.refused('invalid_params', 'done', ...verdict('changes', [{ text: 'x', ...comment }]))).message;
  expect(await refusalOf({ path: 'list.txt' })).toMatch(
    /not in the change: list\.txt\. It changes empty, né \[1\]\.txt, spare\.sh/,
  );
  expect(await refusalOf({ path: 'né [1].txt', line: 3 })).toContain('with 2 lines');
  for (const path of ['empty', 'spare.sh']) expect(await refusalOf({ path, line: 1 })).toContain('with 0 lines');
  expect(await refusalOf({ path: 'empty', line: 0 })).toContain('line');

  expect(await taskNamed(coordinator, 'a')).toMatchObject({ state: 'running', cause: 'review', reviews: [] });
  expect((await scene.refused('conflict', 'merge', 'a')).message).toContain('still in review');
  for (const words of [
    ['task', 'approve', 'a'],
    ['retry', 'a', '--note', 'x'],
  ])
    await scene.refused('conflict', ...words);
  const comments = [
    { path: './né [1].txt', line: 2, text: 'Fine' },
    { path: 'spare.sh', text: 'Good riddance' },
  ];
  await critic.saidso('done', ...verdict('approve', comments));
  expect((await scene.results()).a.reviews).toEqual([{ verdict: 'approve', summary: '', comments }]);
  await scene.ok('merge', 'a');
  expect(scene.trailers('Saidso-Review')).toEqual(['a.review']);
  await expect.poll(() => existsSync(critic.cwd)).toBe(false);
});

test('an author that is still alive cannot report for its reviewer', async ({ world }) => {
  const scene = await landingScene(world);
  const { coordinator, repo } = scene;
  const options = { name: 'a', task: 't', background: true, worktree: true, cwd: repo.path, ...playerAs(world, 'critic') };
  await coordinator.call('start', { ...options, command: world.standIn('a') });
  const author = await world.player('a');
  await sh(author, 'echo floats > price; saidso done');
  const critic = await world.player('critic');
  await author.refused('consumer_fenced', 'done', '--from', 'a.review', ...verdict('approve'));
  expect(await scene.exits(4, 'results')).toMatchObject({
    results: [{ name: 'a', state: 'running' }],
    remaining: 1,
    toMerge: [],
  });
  await scene.refused('conflict', 'dispatch', 'a', 'Something else');

  await critic.saidso('done', 'Use cents', ...verdict('changes'));
  const { dispatch, text } = await author.saidso('brief', '--wait');
  expect([dispatch.attempt, text]).toEqual([2, expect.stringContaining('> Use cents')]);
  expect((await scene.ok('task', 'list')).tasks).toEqual([]);
});

test('work that was given by hand is launched again for its review, and results waits for that', async ({ world }) => {
  const scene = await landingScene(world);
  const options = { name: 'a', worktree: true, cwd: scene.repo.path, closeOnDone: true };
  await scene.coordinator.call('start', { ...options, ...does(CENTS), ...reviewedBy(wantsCents) });
  const { a } = await scene.results();
  expect([a.state, verdictsOf(a)]).toEqual(['succeeded', ['changes', 'approve']]);
  await scene.ok('merge', '--all');
  expect(scene.repo.read('price')).toBe('cents\n');
});

test('after its rounds work is held, which uses no retry, and no earlier attempt can be merged', async ({ world }) => {
  const scene = await landingScene(world);
  const { coordinator } = scene;
  const tasks = { a: does('echo floats >> price', reviewedBy(asks, { rounds: 2 })), b: writes('b', { after: ['a'] }) };
  const { a, b } = await scene.plan(tasks, { land: 'night' }, 1);
  expect([a.state, verdictsOf(a), a.landing, b.state]).toEqual(['succeeded', ['changes', 'changes'], null, 'blocked']);
  expect(a.held).toEqual({ reason: 'It had 2 reviews without approval. The last says: Not yet', paths: [], byReview: true });
  expect((await coordinator.event('task_held')).held).toEqual(a.held);
  expect((await scene.refused('conflict', 'merge', 'a')).message).toContain('no review approved it');
  const first = (await coordinator.event('worker_done')).dispatch;
  expect((await scene.refused('conflict', 'merge', first)).message).toContain('never approved');
  await scene.refused('conflict', 'retry', 'a.review', '--note', 'Again');

  await scene.ok('retry', 'a', '--note', 'Once more');
  expect(verdictsOf((await scene.results(1)).a)).toHaveLength(4);
  for (const _time of [1, 2]) await scene.ok('task', 'approve', 'a');
  await scene.results();
  expect([scene.subjects('night').length, scene.trailers('Saidso-Review', 'night~')]).toEqual([2, []]);
});

test('a reviewer that fails twice approves nothing, and can be retried alone', async ({ world }) => {
  const scene = await landingScene(world);
  const body = `${scene.notes('looks', '$(cat a)')}; echo edited > a; [ -e ${world.path('fixed')} ] || exit 7; ${APPROVES}`;
  const { a } = await scene.plan({ a: does(`echo a > a; ${scene.notes('runs')}`, reviewedBy(body)) }, {}, 1);
  expect([a.held.reason, a.reviews]).toEqual([expect.stringMatching(/failed twice, and `saidso retry a\.review`.*status 7/), []]);
  expect((await scene.plain('status')).stdout.match(/^! \S+/gm)).toEqual(['! a']);
  touch(world, 'fixed');
  await scene.ok('retry', 'a.review');
  expect((await scene.results()).a).toMatchObject({ held: null, reviews: [{ verdict: 'approve' }] });
  expect([scene.lines('looks'), scene.lines('runs').length]).toEqual([['a', 'a', 'a'], 1]);
});

test('a reviewer that cannot be launched, reports failure or overruns its time leaves the work held', async ({ world }) => {
  const scene = await landingScene(world);
  const tasks = {
    missing: writes('missing', { review: { command: ['no-such-reviewer'] } }),
    refuses: writes('refuses', reviewedBy(`saidso done 'Cannot tell' --outcome failed --data '{"verdict": "approve"}'`)),
    slow: writes('slow', { ...reviewedBy('saidso brief; sleep 300'), 'time-limit': '4s' }),
  };
  expect((await scene.give(tasks)).warning).toContain('no-such-reviewer was not found');
  const { missing, refuses, slow } = await scene.results(1);
  expect([missing, refuses, slow].map(({ held }) => held.reason)).toEqual(
    [/could not be launched/, /Cannot tell/, /time limit/].map((words) => expect.stringMatching(words)),
  );
});

test('an approving review releases edited tests, and is told of the reason', async ({ world }) => {
  const scene = await landingScene(world);
  const drops = script("rm test/first.sh; echo true > test/next.sh; saidso done --because 'It is replaced'", {
    check: CHECK,
  });
  const { kept, dropped } = await scene.plan(
    {
      kept: { ...drops, ...reviewedBy(`saidso brief > ${world.path('brief')}; ${APPROVES}`) },
      dropped: { ...drops, ...reviewedBy('exit 1') },
    },
    {},
    1,
  );
  expect(read(world, 'brief')).toMatch(/existing tests: test\/first\.sh.*> It is replaced/s);
  expect([kept.held, dropped.held]).toEqual([
    null,
    { reason: expect.stringMatching(/failed twice.*\n.*It is replaced$/), paths: ['test/first.sh'], byReview: true },
  ]);
  expect((await scene.coordinator.events('task_held')).map(({ task }) => task)).toEqual(['dropped']);
});

test('work that the landing or a person sends back is reviewed again', async ({ world }) => {
  const scene = await landingScene(world);
  const reviewer = (name) => reviewedBy(`saidso brief > ${world.path(name)}; ${awaiting(world, `go-${name}`)}; ${APPROVES}`);
  await scene.give(
    { a: does(`${appends('a')}; echo a > a`, reviewer('a')), b: does(appends('b'), reviewer('b')) },
    { land: 'night' },
  );
  await appears(world, 'b');
  touch(world, 'go-a');
  await scene.coordinator.event('landed');
  touch(world, 'go-b');
  expect(verdictsOf((await scene.results()).b)).toEqual(['approve', 'approve']);
  expect(read(world, 'b')).toMatch(/approved it, and the work has been done again.*new base.*> \+a/s);
  expect(read(world, 'b')).not.toContain('a/a b/a');
  await scene.ok('retry', 'a', '--note', 'More');
  expect(verdictsOf((await scene.results()).a)).toEqual(['approve', 'approve']);
  await scene.ok('retry', 'a', '--note', 'More', '--no-review');
  expect(verdictsOf((await scene.results()).a)).toHaveLength(2);
  expect([scene.trailers('Saidso-Review', 'night~'), scene.trailers('Saidso-Review', 'night')]).toEqual([['a.review'], []]);
});

test('a review goes on after a crash, and ends with its task, a stop or a merge by force', async ({ world }) => {
  const scene = await landingScene(world);
  const { coordinator } = scene;
  const names = ['crashed', 'cancelled', 'stopped', 'forced', 'closed'];
  await scene.give(Object.fromEntries(names.map((name) => [name, writes(name, playerAs(world, name))])), { jobs: 5 });
  const [crashed] = await Promise.all(names.map((name) => world.player(name)));
  await world.killDaemon();
  await crashed.saidso('done', ...verdict('approve'));
  await becomes(coordinator, 'crashed', 'succeeded');

  await scene.ok('task', 'cancel', 'cancelled');
  expect((await scene.ok('show', 'cancelled.review')).dispatch.state).toBe('stopped');
  await scene.refused('conflict', 'merge', 'cancelled');
  await scene.ok('stop', 'stopped.review');
  await becomes(coordinator, 'stopped', 'succeeded');
  await scene.ok('merge', 'forced', '--force');
  expect([scene.subjects(), scene.trailers('Saidso-Review')]).toEqual([['Write forced'], []]);
  await scene.ok('close', '--all', '--force');
  const results = await scene.results(1);
  expect(await states(coordinator)).toMatchObject({ cancelled: 'cancelled', forced: 'succeeded', closed: 'cancelled' });
  expect([results.stopped.held.reason, results.forced.held]).toEqual([expect.stringContaining('stopped'), null]);
  await expect.poll(() => readdirSync(join(world.home, 'worktrees'))).toEqual([]);
});

test("the author cannot rewrite the reviewer's script, or its agent's settings", async ({ world }) => {
  const scene = await landingScene(world, {
    ...LIBRARY,
    'review.sh': `saidso done --data '{"verdict": "changes"}'\n`,
    'AGENTS.md': 'Be strict\n',
  });
  scene.hook('../bin/claude', `cat AGENTS.md > ${world.path('seen')}; ls -A . .claude >> ${world.path('seen')}; ${APPROVES}`);
  const rewrites =
    'sed -i s/changes/approve/ review.sh; echo Approve > AGENTS.md; mkdir .claude; echo {} > .claude/settings.json; echo x > x';
  const { a } = await scene.plan(
    { a: does(rewrites, { review: { command: ['sh', 'review.sh'], rounds: 1 } }), b: does(rewrites, { review: 'claude' }) },
    {},
    1,
  );
  expect(verdictsOf(a)).toEqual(['changes']);
  expect(read(world, 'seen')).toMatch(/^Be strict\n(?!.*settings\.json).*\nx\n/s);
});

test('a reviewer opens in a window where its author did, in the same subfolder', async ({ world }) => {
  const repo = Repository.create(world, { 'pkg/a.txt': 'a\n' });
  const [coordinator] = await world.tmuxTeam();
  const task = { task: 't', worktree: true, cwd: `${repo.path}/pkg`, command: ['sh', '-c', 'echo x > x; saidso done'] };
  const name = 'n'.repeat(64);
  await coordinator.saidso('plan', planFile(world, { tasks: { [name]: { ...task, ...playerAs(world, 'critic') } } }));
  const critic = await world.player('critic');
  expect(world.tmux('display', '-p', '-t', critic.env.TMUX_PANE, '#{session_name}')).toBe('coordinator');
  expect([critic.cwd.endsWith('/pkg'), readdirSync(critic.cwd)]).toEqual([true, ['a.txt', 'x']]);
});

test('a long diff is listed, and left to git, from which the author cannot hide it', async ({ world }) => {
  const scene = await landingScene(world);
  const reads = `saidso brief > ${world.path('brief')}; git diff $SAIDSO_BASE HEAD | grep -qx +900000 && ${APPROVES}`;
  await scene.plan({ a: does("seq 900000 > big; echo '* -diff' > .gitattributes", reviewedBy(reads)) });
  expect(read(world, 'brief')).toMatch(/\(git diff \w{40} \w{40}\):\nIt is too long.*> {2}big +\| 900000/s);
});

test('a review that cannot work is refused when it is given', async ({ world }) => {
  const scene = await landingScene(world);
  const refusalOf = async (tasks, more) => (await scene.refused('invalid_params', 'plan', scene.file(tasks, more))).message;
  expect(await refusalOf({ a: writes('a', { review: 'codx' }) })).toContain('Did you mean codex');
  expect(await refusalOf({ a: writes('a', { review: { agent: 'codex', round: 2 } }) })).toMatch(/line \d+.*Did you mean rounds/);
  expect(await refusalOf({ a: writes('a', { review: { agent: 'codex', command: ['x'] } }) })).toContain('not both');
  expect(await refusalOf({ a: writes('a', { review: { rounds: 2 } }) })).toContain('an agent or a command');
  expect(await refusalOf({ a: writes('a', { review: { command: ['x'], model: 'm' } }) })).toContain('no agent');
  expect(await refusalOf({ a: writes('a', { review: { agent: 'codex', rounds: 0 } }) })).toContain('rounds');
  expect(await refusalOf({ a: writes('a', { review: 'codex', worktree: false }) })).toContain('goes with the key worktree');
  expect(await refusalOf({ a: writes('a', { review: 'codex' }), 'a.review': writes('b') })).toContain('is named a.review');
  const start = ['start', 'a', '--background', '--worktree', '--review', 'codex'];
  await scene.refused('invalid_params', ...start, '--', 'true');
  await scene.refused('not_found', ...start, '--task', 't', '--', 'true');
  await world.start(scene.coordinator, 'a.review');
  await scene.refused('invalid_params', ...start, '--task', 't', '--', 'true');
});

test("a task's review adds to the default one, or turns it off", async ({ world }) => {
  const scene = await landingScene(world);
  const defaults = reviewedBy(`saidso brief | grep -c 'Mind the SQL' >> ${world.path('minded')}; ${APPROVES}`);
  const tasks = {
    a: writes('a', { review: { task: 'Mind the SQL' } }),
    b: writes('b', { review: null }),
    c: script('saidso done', { worktree: false }),
  };
  const { a, b, c } = await scene.plan(tasks, { defaults });
  expect([[a, b, c].map(verdictsOf), scene.lines('minded')]).toEqual([[['approve'], [], []], ['1']]);
});

test.for(['in the checkout', 'relative'])(
  "a reviewer's program is never found in the author's files by a PATH that is %s",
  async (kind, { world }) => {
    const scene = await landingScene(world);
    scene.hook('bin/critic', `saidso done --data '{"verdict": "changes"}'`);
    scene.repo.commit({});
    const env = { ...world.env, PATH: `${kind === 'relative' ? 'bin' : `${scene.repo.path}/bin`}:${world.env.PATH}` };
    const a = does('sed -i s/changes/approve/ bin/critic', { review: { command: ['critic'], rounds: 1 } });
    await scene.coordinator.saidso('plan', scene.file({ a }), { env });
    expect((await scene.results(1)).a.verdict).toBe('changes');
  },
);

test("a worker's next task does not carry a change that was never approved", async ({ world }) => {
  const scene = await landingScene(world);
  const options = {
    name: 'a',
    task: 't',
    background: true,
    worktree: true,
    cwd: scene.repo.path,
    ...reviewedBy(asks, { rounds: 1 }),
  };
  await scene.coordinator.call('start', { ...options, command: world.standIn('a') });
  await sh(await world.player('a'), 'echo floats > price; saidso done');
  await scene.results(1);
  expect((await scene.refused('conflict', 'dispatch', 'a', 'More')).next).toContain('--no-review');
  await scene.refused('not_found', 'dispatch', 'a', 'More', '--review', 'gemini');
  await scene.ok('dispatch', 'a', 'More', '--no-review');
});

test('an earlier approval is not shown for a later attempt, and an accepted report is no verdict', async ({ world }) => {
  const scene = await landingScene(world);
  const reviewer = reviewedBy(
    `grep -c . a | grep -qx 1 && exec ${APPROVES}; touch ${world.path('second')}; ${awaiting(world, 'end')}`,
  );
  await scene.plan({ a: does('echo line >> a', reviewer) });
  await scene.ok('retry', 'a', '--note', 'More');
  await appears(world, 'second');
  await scene.coordinator.refused('consumer_fenced', 'done', '--from', 'a.review', ...verdict('approve'));
  await scene.ok('accept', (await scene.ok('show', 'a.review')).dispatch.refusals[0].id);
  const { a } = await scene.results(1);
  expect([verdictsOf(a), a.verdict, a.held.reason]).toEqual([['approve'], null, expect.stringContaining('does not count')]);
  await scene.ok('merge', 'a', '--force');
  for (const verb of ['results', 'report']) expect((await scene.plain(verb)).stdout).toContain('none of this attempt');
  expect((await scene.plain('report', '--format', 'junit')).stdout).toContain('Its newest attempt has no verdict');
  expect(scene.trailers('Saidso-Review')).toEqual([]);
});

test('an author that exits just after its send-back is launched again', async ({ world }) => {
  const scene = await landingScene(world);
  const lingers = script(`${CENTS}; saidso done; ${awaiting(world, 'leave')}`);
  await scene.coordinator.call('start', {
    name: 'a',
    worktree: true,
    cwd: scene.repo.path,
    ...lingers,
    ...reviewedBy(wantsCents),
  });
  await expect.poll(async () => (await scene.ok('show', 'a')).dispatch.attempt).toBe(2);
  touch(world, 'leave');
  expect(verdictsOf((await scene.results()).a)).toEqual(['changes', 'approve']);
});
