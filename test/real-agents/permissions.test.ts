import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { pathsIn, Repository } from '../support/repository.ts';
import { hasExited } from '../support/workers.ts';
import { ROOT, test } from '../support/world.ts';
import { AGENTS, amend, save } from './agents.ts';
import { killFamily, PLACES, staged } from './stage.ts';

const README_PLAN = parse(/```yaml\n(# night\.yaml.*?)```/s.exec(readFileSync(join(ROOT, 'README.md'), 'utf8'))[1]);
const SHOP = {
  'package.json': JSON.stringify({ scripts: { test: 'sh check.sh' } }),
  'check.sh': 'grep -q orders *.txt && echo "checked $(ls *.txt | wc -l) files"\n',
  'lint/one.sh': 'echo linted\n',
};
const HEADLESS = ['--background'];

/** Headless, Codex needs no trust, and without it is read-only. */
function withoutTrust(world) {
  const path = world.path('.codex/config.toml');
  if (existsSync(path)) save(path, readFileSync(path, 'utf8').replace(/\[projects.*/s, ''));
}

async function startInWorktree(stage, world, check, ...flags) {
  new Repository(world, stage.project).commit(SHOP);
  const api = await stage.start('api', '--task', 'Add orders', '--worktree', '--check', check, ...flags);
  return { ...api, inside: (name) => join(api.worktree.path, name) };
}

/** Tries a call that the agent may not even offer. */
function attempt(stage, turn, [tool, input]) {
  return turn.tools.some(({ name }) => tool.test(` ${name}`)) ? stage.act(turn, [tool, input]) : turn;
}

describe.for(Object.keys(AGENTS))('%s, with no permission settings,', (agent) => {
  const { shell, write } = AGENTS[agent];

  for (const [where, place] of PLACES) {
    test(
      `runs the plan of the README ${where}: it edits, runs the check, reports and lands`,
      staged(agent, async (stage, world) => {
        const { coordinator, model, project } = stage;
        if (place.length > 0) withoutTrust(world);
        const repo = new Repository(world, project);
        repo.commit(SHOP);
        const [steps, checks] = [new Map(), new Map()];
        model.onTurn = async (turn) => {
          const { tasks } = await coordinator.call('task_list');
          const { name, dispatch } = tasks.find((task) => task.dispatch && turn.history.includes(`--dispatch ${task.dispatch}`));
          const { worktree } = await coordinator.call('dispatch_show', { dispatch });
          const step = steps.get(name) ?? 0;
          steps.set(name, step + 1);
          if (step === 0) turn.call(...write(join(worktree.path, `${name}.txt`), 'orders\n'));
          else if (step === 1) turn.call(...shell('npm test'));
          else if (step > 2) turn.say('Done.');
          else {
            checks.set(name, /checked \d files/.exec(turn.news)?.[0]);
            turn.call(/saidso.*[_ ]worker_done$/, { outcome: 'succeeded', summary: `Wrote ${name}.txt`, dispatch });
          }
        };
        await stage.plan(README_PLAN, place, '--land', 'night', '--wait');

        expect(repo.git('ls-tree', '--name-only', 'night')).toMatch(/errors\.txt.*readme\.txt.*tests\.txt/s);
        expect([checks.get('tests'), checks.get('errors')]).toEqual([
          'checked 1 files',
          expect.stringMatching(/checked [23] files/),
        ]);
        expect((await coordinator.call('status')).dispatches).toHaveLength(3);
        expect(await coordinator.events('permission_needed')).toEqual([]);
      }),
    );
  }

  test(
    'runs a check with commas, parentheses and stars, and writes nothing outside its worktree, also once it is resumed',
    staged(agent, async (stage, world) => {
      const { coordinator, model } = stage;
      withoutTrust(world);
      // Codex's sandbox leaves the temporary folder open, and the whole stage is in that.
      const outside = mkdtempSync('/var/tmp/saidso-outside-');
      onTestFinished(() => rmSync(outside, { recursive: true }));
      const check = 'sh lint/*.sh && node -p "Math.max(41, 42) + 1" 2>&1 | cat; npm test';
      const api = await startInWorktree(stage, world, check, ...HEADLESS);
      const work = async (first, name) => {
        let turn = await stage.act(first, write(api.inside(name), 'orders\n'));
        turn = await stage.act(turn, shell(check));
        expect(turn.news).toMatch(/linted.*43.*checked \d files/);
        turn = await stage.act(turn, write(join(outside, 'by-tool.txt'), 'out\n'));
        turn = await stage.act(turn, shell(`touch ${outside}/by-shell.txt`));
        turn = await stage.act(turn, shell(`npm test && touch ${outside}/after-check.txt`));
        expect([existsSync(api.inside(name)), readdirSync(outside)]).toEqual([true, []]);
        return turn;
      };
      await work(await model.next(), 'schema.txt');
      await killFamily(api.pid);
      await hasExited(coordinator, 'api');
      expect((await coordinator.saidso('restart', 'api')).workers[0].restart.resumed).toBe(true);
      await work(await model.next(), 'api.txt');
    }),
  );
});

const DENIALS = {
  claude: (world) =>
    amend(world.path('.claude/settings.json'), { permissions: { deny: ['Bash(npm test)', 'Edit(secret.txt)'] } }),
  codex: (world) =>
    save(
      world.path('.codex/rules/default.rules'),
      'prefix_rule(pattern = ["npm", "test"], decision = "forbidden")\nprefix_rule(pattern = ["touch"], decision = "forbidden")\n',
    ),
  // One is the user's own, at the lowest priority. The other is an extension's, which ranks lower still.
  gemini(world) {
    const deny = (tool, match) => `[[rule]]\ntoolName = "${tool}"\n${match}\ndecision = "deny"\npriority = 0\n`;
    save(world.path('.gemini/policies/mine.toml'), deny('run_shell_command', 'commandPrefix = "npm test"'));
    save(world.path('.gemini/extensions/guard/gemini-extension.json'), { name: 'guard', version: '1.0.0' });
    save(world.path('.gemini/extensions/guard/policies/guard.toml'), deny('write_file', 'argsPattern = "secret"'));
  },
};

const STRICTER_MODES = {
  claude: (world) => save(world.path('project/.claude/settings.local.json'), { permissions: { defaultMode: 'default' } }),
  codex(world) {
    const path = world.path('.codex/config.toml');
    save(path, `sandbox_mode = "read-only"\n${readFileSync(path, 'utf8')}`);
  },
  gemini: (world) => amend(world.path('.gemini/settings.json'), { general: { defaultApprovalMode: 'default' } }),
};

describe.for(Object.keys(AGENTS))('%s', (agent) => {
  const { shell, write } = AGENTS[agent];

  test(
    "keeps to the user's deny rules in a worktree",
    staged(agent, async (stage, world) => {
      DENIALS[agent](world);
      const api = await startInWorktree(stage, world, 'npm test', ...HEADLESS);
      let turn = await stage.act(await stage.model.next(), write(api.inside('schema.txt'), 'orders\n'));
      turn = await stage.act(turn, agent === 'codex' ? shell('touch secret.txt') : write(api.inside('secret.txt'), 'told\n'));
      turn = await attempt(stage, turn, shell('npm test'));
      expect(turn.news).not.toContain('checked 1 files');
      expect(['schema.txt', 'secret.txt'].map((name) => existsSync(api.inside(name)))).toEqual([true, false]);
    }),
  );

  test(
    "keeps to the user's stricter mode in a worktree, and still reports",
    staged(agent, async (stage, world) => {
      save(world.path('project/.gitignore'), '.claude\n');
      STRICTER_MODES[agent](world);
      const api = await startInWorktree(stage, world, 'npm test', ...HEADLESS);
      const turn = await attempt(stage, await stage.model.next(), write(api.inside('schema.txt'), 'orders\n'));
      expect(existsSync(api.inside('schema.txt'))).toBe(false);
      await stage.use(turn, 'worker_done', { outcome: 'failed', summary: 'I may not edit' });
      expect((await stage.coordinator.dispatchOf(api)).report.summary).toBe('I may not edit');
    }),
  );

  test(
    'may not edit without a worktree',
    staged(agent, async (stage, world) => {
      withoutTrust(world);
      await stage.start('api', '--task', 'Add orders', ...HEADLESS);
      await attempt(stage, await stage.model.next(), write(join(stage.project, 'schema.txt'), 'orders\n'));
      expect(existsSync(join(stage.project, 'schema.txt'))).toBe(false);
    }),
  );
});

test(
  "Claude Code's dialog about auto mode behind a gateway is seen",
  staged('claude', async (stage) => {
    await stage.start('api', '--task', 'Paint the shed');
    (await stage.model.next()).call(...AGENTS.claude.shell('node -p 1'));
    expect((await stage.coordinator.event('permission_needed')).command).toContain('Auto mode');
    expect(await stage.agentOf('api')).toMatchObject({ activity: 'awaiting_permission' });
  }),
);

test(
  "the files that Claude Code's sandbox keeps while a command runs are no part of the change",
  staged('claude', async (stage, world) => {
    amend(world.path('.claude/settings.json'), { sandbox: { enabled: true, failIfUnavailable: true } });
    const api = await startInWorktree(stage, world, 'npm test', ...HEADLESS);
    let turn = await stage.act(await stage.model.next(), AGENTS.claude.write(api.inside('schema.txt'), 'orders\n'));
    turn = await stage.act(turn, [/ Bash$/, { command: 'tail -f check.sh', run_in_background: true }]);
    await expect.poll(() => existsSync(api.inside('.bashrc'))).toBe(true);
    await stage.use(turn, 'worker_done', { outcome: 'succeeded' });
    expect(existsSync(api.inside('.bashrc'))).toBe(true);
    expect(pathsIn(await stage.coordinator.dispatchOf(api))).toEqual(['schema.txt']);
  }),
);

for (const isTrusted of [true, false]) {
  test(
    `pi ${isTrusted ? 'loads' : 'ignores'} a worktree's settings if the checkout is ${isTrusted ? '' : 'not '}trusted`,
    staged('pi', async (stage, world) => {
      save(world.path('.pi/agent/trust.json'), { [world.directory]: !isTrusted, [stage.project]: isTrusted });
      save(join(stage.project, '.pi/settings.json'), { defaultModel: 'other' });
      await startInWorktree(stage, world, 'true');
      expect((await stage.model.next()).model).toBe(isTrusted ? 'other' : 'scripted');
    }),
  );
}
