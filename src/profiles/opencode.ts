import { execFile } from 'node:child_process';
import { closeSync, existsSync, openSync, readSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { userHome } from '../home/paths.ts';
import { findProgram } from '../home/programs.ts';
import type { Addition } from './json-edit.ts';
import { mergeJson } from './json-merge.ts';
import { type AgentLaunch, hasOption, mcpServer, type Profile, type Wiring, withoutOptions } from './profile.ts';

const VERSION_TIMEOUT_MS = 10_000;

function server(wiring: Wiring): Addition {
  const { command, args } = mcpServer(wiring);
  return { path: ['mcp', 'saidso'], value: { type: 'local', command: [command, ...args] } };
}

function isScript(path: string): boolean {
  const start = Buffer.alloc(2);
  const descriptor = openSync(path, 'r');
  readSync(descriptor, start);
  closeSync(descriptor);
  return start.toString() === '#!';
}

/** Version 1 shares no server, and rejects the flag that turns it off. A user's own script is not run just to find out. */
async function isVersionOne({ env, cwd }: AgentLaunch): Promise<boolean> {
  try {
    const program = realpathSync(findProgram('opencode', env.PATH, cwd) ?? '');
    if (isScript(program) && !program.includes('/opencode-ai/')) return false;
    const { stdout } = await promisify(execFile)(program, ['--version'], { env, cwd, timeout: VERSION_TIMEOUT_MS });
    return /^v?[01]\./.test(stdout);
  } catch {
    return false;
  }
}

export const opencode: Profile = {
  title: 'OpenCode',
  canBeWoken: false,
  hasMcp: true,

  async launch(launch) {
    const { args, prompt, env } = launch;
    const standalone = hasOption(args, '--standalone') || (await isVersionOne(launch)) ? [] : ['--standalone'];
    const config = mergeJson(env.OPENCODE_CONFIG_CONTENT ?? '', [server(launch)], 'OPENCODE_CONFIG_CONTENT').text;
    return {
      args: [...(launch.headless ? ['run', prompt] : ['--prompt', prompt]), ...standalone, ...args],
      env: { OPENCODE_CONFIG_CONTENT: config },
    };
  },

  withoutSession: (args) => withoutOptions(args, ['--session', '-s'], ['--continue', '-c', '--fork']),

  setup(wiring) {
    const directory = join(wiring.env.XDG_CONFIG_HOME || join(userHome(wiring.env), '.config'), 'opencode');
    const path = join(directory, 'opencode.json');
    return {
      directory,
      skills: join(directory, 'skills'),
      files: [{ path: existsSync(`${path}c`) ? `${path}c` : path, json: [server(wiring)] }],
      notes: ['From version 2, start OpenCode with --standalone: calls through its shared server are refused.'],
    };
  },
};
