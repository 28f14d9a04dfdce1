import { expect } from 'vitest';
import { becomes, planFile, taskNamed } from '../support/plans.ts';
import { Repository } from '../support/repository.ts';
import { test } from '../support/world.ts';
import { AGENTS } from './agents.ts';
import { staged } from './stage.ts';

const CHECK = 'grep -q orders schema.txt && grep -q orders api.txt && grep -q orders ui.txt && grep -q orders tests.txt';
const PLAN = `defaults: { worktree: true, cwd: project, agent: claude, args: [--allowedTools, Bash], background: true }
tasks:
  schema: { task: Write the SCHEMA., check: grep -q orders schema.txt }
  api: { task: Write the API., after: schema, agent: codex, check: grep -q orders api.txt }
  ui: { task: Write the UI., after: schema, tmux-session: agents, tmux-socket: tmux, check: grep -q orders ui.txt }
  tests: { task: Write the TESTS., after: [api, ui], agent: codex, tmux-session: agents, tmux-socket: tmux, check: ${CHECK} }
`;

test(
  'Claude Code and Codex work through a diamond with worktrees and checks, across a crash, and its merge passes the check',
  staged('claude', async ({ coordinator, model, project }, world) => {
    AGENTS.codex.configure(world, project);
    const repo = new Repository(world, project);
    repo.commit({ 'README.md': 'A shop\n' });
    const early = [];
    /** Two agents share the model, so a request that is another's is put aside. */
    const turnOf = async (name) => {
      const isOwn = ({ history }) => history.includes(`Write the ${name.toUpperCase()}.`);
      while (!early.some(isOwn)) early.push(await model.next());
      return early.splice(early.findIndex(isOwn), 1)[0];
    };
    const shell = (turn, name, agent, command) => {
      turn.call(...AGENTS[agent].shell(command));
      return turnOf(name);
    };
    const report = async (turn, name) => {
      const { dispatch } = await taskNamed(coordinator, name);
      turn.call(/saidso.*[_ ]worker_done$/, { outcome: 'succeeded', summary: `Wrote ${name}.txt`, dispatch });
      return turnOf(name);
    };
    const finish = async (turn, name, agent, command) =>
      (await report(await shell(turn, name, agent, command), name)).say('Done.');

    await coordinator.saidso('plan', planFile(world, PLAN), { env: world.env });
    await finish(await turnOf('schema'), 'schema', 'claude', 'echo orders > schema.txt');
    const [api, ui] = [await turnOf('api'), await turnOf('ui')];
    for (const { history } of [api, ui]) expect(history).toContain('Wrote schema.txt');

    await world.killDaemon();
    const refused = await report(api, 'api');
    expect(refused.news).toContain('check_failed');
    await finish(refused, 'api', 'codex', 'cp schema.txt api.txt');
    await becomes(coordinator, 'tests', 'waiting');
    await finish(ui, 'ui', 'claude', 'cp schema.txt ui.txt');
    await finish(await turnOf('tests'), 'tests', 'codex', 'cat api.txt ui.txt > tests.txt');

    expect(await coordinator.saidso('results', '--wait')).toMatchObject({ toMerge: ['tests'] });
    expect((await coordinator.call('status')).dispatches).toHaveLength(4);
    await coordinator.saidso('merge', 'tests', { cwd: project });
    expect((await coordinator.run(['sh', '-c', CHECK], { cwd: project })).status).toBe(0);
  }),
);
