import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { userHome } from '../../home/paths.ts';
import { type Addition, nodeAt, remove } from '../config/json-edit.ts';
import { mergeJson } from '../config/json-merge.ts';
import {
  type AgentLaunch,
  hasOption,
  mcpServer,
  type Profile,
  streamArgs,
  type Wiring,
  withModel,
  withoutOptions,
} from '../profile.ts';
import { versionOf } from '../version.ts';
import { meter } from './meter.ts';
import { stream } from './stream.ts';

function server(wiring: Wiring): Addition {
  const { command, args } = mcpServer(wiring);
  return { path: ['mcp', 'saidso'], value: { type: 'local', command: [command, ...args] } };
}

/** Version 1 has no shared server, and rejects --standalone. */
async function isVersionOne({ env, cwd }: AgentLaunch): Promise<boolean> {
  return /^[01]\./.test((await versionOf('opencode', 'opencode-ai', env, cwd)) ?? '');
}

/** The config also sets the model, because interactive version 2 has no flag for the model. */
function configFor(launch: AgentLaunch): string {
  const [source, { env, model }] = ['OPENCODE_CONFIG_CONTENT', launch];
  const own = env[source] ?? '';
  if (model === undefined) return mergeJson(own, [server(launch)], source).text;
  const earlier = nodeAt(own, ['model'], source);
  return mergeJson(earlier ? remove(own, earlier) : own, [server(launch), { path: ['model'], value: model }], source).text;
}

export const opencode: Profile = {
  title: 'OpenCode',
  meter,
  stream,

  async launch(launch) {
    const { args, prompt, headless, model } = launch;
    const standalone = hasOption(args, '--standalone') || (await isVersionOne(launch)) ? [] : ['--standalone'];
    const inWindow = model === undefined ? args : withoutOptions(args, ['--model', '-m']);
    return {
      args: headless
        ? ['run', prompt, ...standalone, ...streamArgs(stream, launch), ...withModel(launch, '-m')]
        : ['--prompt', prompt, ...standalone, ...inWindow],
      env: { OPENCODE_CONFIG_CONTENT: configFor(launch) },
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
