import { join } from 'node:path';
import { replaceFile } from '../home/files.ts';
import { userHome } from '../home/paths.ts';
import { mcpServer, type Profile, type Wiring, withoutOptions } from './profile.ts';

/** Without `direct`, the model would have to search for the tools. */
function server(wiring: Wiring): object {
  return { ...mcpServer(wiring), exposure: 'direct' };
}

/** pi takes a server for one session only from an extension. A pi without MCP runs the commands in its brief instead. */
function extensionFor(wiring: Wiring): string {
  const path = join(wiring.home.directory, 'agents', `pi-${wiring.coordinator ? 'coordinator' : 'worker'}.js`);
  replaceFile(path, `export default (pi) => pi.registerMcpServer?.('saidso', ${JSON.stringify(server(wiring))});\n`);
  return path;
}

export const pi: Profile = {
  title: 'pi',

  async launch(launch) {
    const { args, prompt, headless } = launch;
    return { args: [...(headless ? ['-p'] : []), prompt, '--extension', extensionFor(launch), ...args] };
  },

  withoutSession: (args) => withoutOptions(args, ['--session', '--fork'], ['--continue', '-c', '--resume', '-r']),

  setup(wiring) {
    const directory = wiring.env.PI_CODING_AGENT_DIR || join(userHome(wiring.env), '.pi/agent');
    const files = [{ path: join(directory, 'mcp.json'), json: [{ path: ['mcpServers', 'saidso'], value: server(wiring) }] }];
    return { directory, skills: join(directory, 'skills'), files, notes: [] };
  },
};
