import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { userHome } from '../home/paths.ts';
import type { Addition } from './config/json-edit.ts';
import { mergeJson } from './config/json-merge.ts';
import { type AgentLaunch, hasOption, mcpServer, type Profile, type Wiring, withoutOptions } from './profile.ts';
import { versionOf } from './version.ts';

function server(wiring: Wiring): Addition {
  const { command, args } = mcpServer(wiring);
  return { path: ['mcp', 'saidso'], value: { type: 'local', command: [command, ...args] } };
}

/** Version 1 shares no server, and rejects the flag that turns it off. */
async function isVersionOne({ env, cwd }: AgentLaunch): Promise<boolean> {
  return /^[01]\./.test((await versionOf('opencode', 'opencode-ai', env, cwd)) ?? '');
}

export const opencode: Profile = {
  title: 'OpenCode',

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
