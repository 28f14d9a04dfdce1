import { describe, expect } from 'vitest';
import { CHECK, LIBRARY } from '../support/landing.ts';
import { planFile, taskNamed } from '../support/plans.ts';
import { Repository } from '../support/repository.ts';
import { test } from '../support/world.ts';
import { AGENTS } from './agents.ts';
import { staged } from './stage.ts';

const ARGS = { claude: ['--allowedTools', 'Bash'], codex: [] };

describe.for(Object.keys(ARGS))('%s', (agent) => {
  test(
    'gets a clash and then a broken combination sent back, resumes its session, fixes each and lands',
    staged(agent, async ({ coordinator, model, project }, world) => {
      const repo = new Repository(world, project);
      repo.commit(LIBRARY);
      repo.git('branch', '-M', 'main');
      const shell = (turn, command) => {
        turn.call(...AGENTS[agent].shell(command));
        return model.next();
      };
      const report = async (turn, more = {}) => {
        const { dispatch } = await taskNamed(coordinator, 'caller');
        turn.call(/saidso.*[_ ]worker_done$/, { outcome: 'succeeded', summary: 'Done', dispatch, ...more });
        (await model.next()).say('Reported.');
      };
      const task = {
        task: 'Add a caller.',
        agent,
        args: ARGS[agent],
        cwd: project,
        worktree: true,
        background: true,
        check: CHECK,
      };
      await coordinator.saidso('plan', planFile(world, { land: 'main', tasks: { caller: task } }), { env: world.env });

      let turn = await shell(await model.next(), "echo 'PLUM' >> list.txt; echo '. ./spare.sh; spare' > test/calls.sh");
      repo.commit({ 'list.txt': 'start\nmine\n' });
      await report(turn);

      turn = await model.next();
      expect(turn.history).toMatch(/PLUM.*clashed with main in list.txt/s);
      turn = await shell(turn, "cat list.txt; sed -i '/^[<=>]\\{7\\}/d' list.txt # QUINCE");
      expect(turn.news).toContain('<<<<<<<');
      repo.git('rm', '-q', 'spare.sh');
      repo.commit({});
      await report(turn);

      turn = await model.next();
      expect(turn.history).toMatch(/PLUM.*QUINCE.*FAIL test\/calls.sh/s);
      await report(await shell(turn, 'echo true > test/calls.sh'), { title: 'feat: add a caller' });

      const [{ landing }] = (await coordinator.saidso('results', '--wait')).results;
      expect([landing.commit, repo.git('log', '-1', '--format=%s')]).toEqual([
        repo.git('rev-parse', 'HEAD'),
        'feat: add a caller',
      ]);
      expect([repo.read('list.txt'), (await coordinator.run(['sh', '-c', CHECK], { cwd: project })).status]).toEqual([
        'start\nPLUM\nmine\n',
        0,
      ]);
      expect((await coordinator.events('rebound')).map(({ restart }) => restart.resumed)).toEqual([true, true]);
    }),
  );
});
