import { expect } from 'vitest';
import { CHECK, LIBRARY } from '../support/landing.ts';
import { planFile } from '../support/plans.ts';
import { Repository } from '../support/repository.ts';
import { asks, reviewedBy } from '../support/reviews.ts';
import { awaiting, touch } from '../support/scenes.ts';
import { test } from '../support/world.ts';
import { AGENTS } from './agents.ts';
import { becomes, PLACES, staged } from './stage.ts';

test.for(PLACES)('Codex reviews Claude Code %s, asks for a change, and approves', ([, place], { world }) =>
  staged('claude', async ({ coordinator, model, project }) => {
    AGENTS.codex.configure(world, project);
    const repo = new Repository(world, project);
    repo.commit(LIBRARY);
    const early = [];
    /** The two share the model, so a request of the other's is put aside. */
    const turnOf = async (name) => {
      const isOwn = ({ history }) => history.includes(`You are worker ${name}. `);
      while (!early.some(isOwn)) early.push(await model.next());
      return early.splice(early.findIndex(isOwn), 1)[0];
    };
    const shell = (turn, name, agent, command) => {
      turn.call(...AGENTS[agent].shell(command));
      return turnOf(name);
    };
    const report = async (turn, name, more) => {
      const { id } = (await coordinator.saidso('show', name)).dispatch;
      turn.call(/saidso.*[_ ]worker_done$/, { outcome: 'succeeded', dispatch: id, ...more });
      return turnOf(name);
    };
    const where = place.length > 0 ? { background: true } : { 'tmux-session': 'agents', 'tmux-socket': world.tmuxSocket() };
    const price = { task: 'Add a price.', agent: 'claude', args: ['--allowedTools', 'Bash'], check: CHECK, review: 'codex' };
    const plan = { land: 'night', jobs: 1, defaults: { worktree: true, cwd: project, ...where }, tasks: { price } };
    await coordinator.saidso('plan', planFile(world, plan), { env: world.env });

    let author = await shell(await turnOf('price'), 'price', 'claude', 'echo floats > price');
    (await report(author, 'price', { summary: 'Added PLUM' })).say('Reported.');

    let reviewer = await turnOf('price.review');
    expect(reviewer.history).toMatch(/special-cases the tests.*Add a price.*Added PLUM.*\+floats/s);
    reviewer = await shell(reviewer, 'price.review', 'codex', 'git diff $SAIDSO_BASE; echo meddled > price');
    expect(reviewer.news).toContain('+floats');
    const changes = (path) => ({
      summary: 'Not yet',
      data: { verdict: 'changes', comments: [{ path, line: 1, text: 'Use cents' }] },
    });
    reviewer = await report(reviewer, 'price.review', changes('src/price.ts'));
    expect(reviewer.news).toContain('not in the change');
    (await report(reviewer, 'price.review', changes('price'))).say('Reviewed.');

    author = await turnOf('price');
    expect(author.history).toMatch(/Added PLUM.*price:1: Use cents/s);
    author = await shell(author, 'price', 'claude', 'sed -i s/floats/cents/ price');
    (await report(author, 'price', { summary: 'In cents now' })).say('Reported.');

    reviewer = await turnOf('price.review');
    expect(reviewer.history).toMatch(/price:1: Use cents.*-floats.*\+cents/s);
    (await report(reviewer, 'price.review', { summary: 'Good', data: { verdict: 'approve' } })).say('Reviewed.');

    const [{ reviews }] = (await coordinator.saidso('results', '--wait')).results;
    expect([reviews.map(({ verdict }) => verdict), repo.git('show', 'night:price')]).toEqual([['changes', 'approve'], 'cents']);
    expect(repo.git('log', '-1', 'night')).toContain('Saidso-Review: price.review');
  })({ world }),
);

test(
  'Codex, started by hand and idle at its prompt, is woken for a send-back',
  staged('codex', async ({ coordinator, model, project, agentOf }, world) => {
    const repo = new Repository(world, project);
    repo.commit(LIBRARY);
    const place = { cwd: project, tmuxSession: 'agents', tmuxSocket: world.tmuxSocket(), env: world.env };
    const reviewer = reviewedBy(`${awaiting(world, 'go')}; ${asks}`);
    const { dispatch } = await coordinator.call('start', {
      name: 'price',
      task: 'Add a price.',
      agent: 'codex',
      worktree: true,
      ...place,
      ...reviewer,
    });
    (await model.next()).call(...AGENTS.codex.shell('echo floats > price'));
    (await model.next()).call(/saidso.*[_ ]worker_done$/, { outcome: 'succeeded', dispatch: dispatch.id });
    (await model.next()).say('Reported.');
    await becomes({ agentOf }, 'price', 'idle');
    touch(world, 'go');
    expect((await model.next()).news).toContain('price:1: Use cents');
  }),
);
