import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { PROFILES } from '../../src/profiles/index.ts';

export function save(world, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(world.path(name)), { recursive: true });
    writeFileSync(world.path(name), typeof content === 'string' ? content : JSON.stringify(content));
  }
}

/** A headless launch in the worktree `tree` of the checkout `shop`. `files` are under the user's home. */
export function launchIn(world, files = {}, { env, ...more } = {}) {
  save(world, { 'shop/.git/HEAD': '', 'tree/.git': `gitdir: ${world.path('shop')}/.git/worktrees/tree\n`, ...files });
  return {
    home: { directory: world.home, launcher: 'saidso' },
    env: { HOME: world.directory, PATH: world.path('bin'), GEMINI_CLI_SYSTEM_SETTINGS_PATH: world.path('system.json'), ...env },
    saidso: ['saidso'],
    coordinator: false,
    cwd: world.path('tree'),
    origin: world.path('shop'),
    prompt: 'Work',
    headless: true,
    args: [],
    session: 'fresh',
    check: 'npm test',
    ...more,
  };
}

export async function argsOf(agent, launch) {
  return (await PROFILES[agent].launch(launch)).args;
}

export const valuesAfter = (args, option) => args.filter((_arg, at) => args[at - 1] === option);

/** As an editor on Windows saves a file. */
export const untidy = (comment, text) => `\ufeff${comment} mine\r\n${text.replaceAll('\n', '\r\n')}\r\n`;
