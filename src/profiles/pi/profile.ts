import { join } from 'node:path';
import { replaceFile } from '../../home/files.ts';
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
import { isAtLeast, versionOf } from '../version.ts';
import { meter } from './meter.ts';
import { stream } from './stream.ts';
import { directoryOf, inheritedTrust } from './trust.ts';

const SESSION_OPTIONS = ['--session', '--session-id', '--fork'];
const SESSION_SWITCHES = ['--continue', '-c', '--resume', '-r'];

/** Without `direct`, the model would have to search for the tools. */
function server(wiring: Wiring): object {
  return { ...mcpServer(wiring), exposure: 'direct' };
}

/** Only an extension can add an MCP server to pi for one session. A pi without MCP runs the commands in its brief instead. */
function extensionFor(wiring: Wiring): string {
  const path = join(wiring.home.directory, 'agents', `pi-${wiring.coordinator ? 'coordinator' : 'worker'}.js`);
  replaceFile(path, `export default (pi) => pi.registerMcpServer?.('saidso', ${JSON.stringify(server(wiring))});\n`);
  return path;
}

/** The value for --session-id, with which pi resumes or creates that session. Versions before 0.76 reject the option. */
async function sessionFor({ args, env, cwd, resume, session }: AgentLaunch): Promise<string | undefined> {
  if (hasOption(args, ...SESSION_OPTIONS, ...SESSION_SWITCHES, '--no-session')) return undefined;
  return isAtLeast(await versionOf('pi', '@earendil-works/pi-coding-agent', env, cwd), '0.76.0')
    ? (resume ?? session)
    : undefined;
}

export const pi: Profile = {
  title: 'pi',
  meter,
  stream,

  async launch(launch) {
    const session = await sessionFor(launch);
    return {
      args: [
        ...(launch.headless ? ['-p'] : []),
        launch.prompt,
        ...['--extension', extensionFor(launch)],
        ...(session ? ['--session-id', session] : []),
        ...inheritedTrust(launch),
        ...streamArgs(stream, launch),
        ...withModel(launch),
      ],
      session,
    };
  },

  withoutSession: (args) => withoutOptions(args, SESSION_OPTIONS, SESSION_SWITCHES),

  setup(wiring) {
    const directory = directoryOf(wiring);
    const files = [{ path: join(directory, 'mcp.json'), json: [{ path: ['mcpServers', 'saidso'], value: server(wiring) }] }];
    return { directory, skills: join(directory, 'skills'), files, notes: [] };
  },
};
