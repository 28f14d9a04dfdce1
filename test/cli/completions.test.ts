import { writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { until } from '../support/processes.ts';
import { test } from '../support/world.ts';

const SHELLS = {
  bash: { flags: ['--norc', '-i'], load: 'source ./script' },
  zsh: { flags: ['-f'], load: 'autoload -U compinit; compinit -u; source ./script' },
  fish: { flags: ['--no-config', '--private'], load: 'set fish_autosuggestion_enabled 0; source ./script' },
};

test.for(Object.keys(SHELLS))('Tab completes verbs, options and choices in %s', async (shell, { world }) => {
  const { flags, load } = SHELLS[shell];
  writeFileSync(world.path('script'), world.saidso(['completion', shell]).stdout);
  const pane = world.tmux(
    'new-session',
    '-dP',
    '-F',
    '#{pane_id}',
    '-x',
    200,
    world.need(shell, `sudo apt-get install ${shell}`),
    ...flags,
  );
  world.type(pane, `${load}; echo loaded$HOME`);
  await until('the script to load', () => world.screen(pane).includes('loaded/'));
  for (const [typed, completed] of [
    ['hea', 'heartbeat'],
    ['run ta', 'run takeover'],
    ['run takeover x --fo', 'run takeover x --force'],
    ['done --outcome f', 'done --outcome failed'],
  ]) {
    world.tmux('send-keys', '-t', pane, 'C-u', `saidso ${typed}`, 'Tab');
    await expect.poll(() => world.screen(pane)).toContain(`saidso ${completed}`);
  }
});
