import { join } from 'node:path';
import { userHome } from '../home/paths.ts';
import type { Profile } from './profile.ts';
import { withoutOptions } from './profile.ts';

/** pi has no sandbox, no daemon and no MCP: it runs the commands of its brief. */
export const pi: Profile = {
  title: 'pi',
  canBeWoken: false,
  hasMcp: false,

  async launch({ args, prompt, headless }) {
    return { args: [...(headless ? ['-p'] : []), prompt, ...args] };
  },

  withoutSession: (args) => withoutOptions(args, ['--session', '--fork'], ['--continue', '-c', '--resume', '-r']),

  setup({ env }) {
    const directory = env.PI_CODING_AGENT_DIR || join(userHome(env), '.pi/agent');
    return { directory, skills: join(directory, 'skills'), files: [], notes: [] };
  },
};
