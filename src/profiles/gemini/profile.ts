import { join } from 'node:path';
import { toolsFor } from '../../../protocol/method-traits.ts';
import type { Addition } from '../config/json-edit.ts';
import { HOOK_TIMEOUT_S, type HookGroup, hookAdditions, hookGroup } from '../hooks.ts';
import {
  hasOption,
  mcpServer,
  type Profile,
  shellCommand,
  streamArgs,
  type Wiring,
  withModel,
  withoutOptions,
} from '../profile.ts';
import { meter } from './meter.ts';
import { geminiUserHome, overlayHome } from './overlay.ts';
import { worktreePermissions } from './permissions.ts';
import { isSandboxed } from './settings.ts';
import { stream } from './stream.ts';
import { inheritedTrust } from './trust.ts';

const EVENTS = ['SessionStart', 'BeforeAgent', 'AfterTool', 'Notification', 'PreCompress', 'AfterAgent'];
const SESSION_OPTIONS = ['--session-id', '--resume', '-r', '--session-file'];

function settings(wiring: Wiring): Addition[] {
  // `|| true`, because Gemini treats the exit status of a missing program as a denial.
  const group = (verb: string): HookGroup => hookGroup(`${shellCommand(wiring, verb, 'gemini')} || true`, HOOK_TIMEOUT_S * 1000);
  const hooks = Object.fromEntries(EVENTS.map((event) => [event, [group('hook')]]));
  // Approve only the worker's tools, because the coordinator's tools start processes.
  const allowed = toolsFor('workers').map((tool) => ({ path: ['tools', 'allowed'], value: `mcp_saidso_${tool}`, isItem: true }));
  return [
    ...hookAdditions(hooks),
    ...hookAdditions({ AfterAgent: [group('wake')] }),
    { path: ['mcpServers', 'saidso'], value: { ...mcpServer(wiring), trust: !wiring.coordinator } },
    ...(wiring.coordinator ? allowed : []),
  ];
}

export const gemini: Profile = {
  title: 'Gemini CLI',
  meter,
  stream,
  isSandboxed,

  async launch(launch) {
    const session = hasOption(launch.args, ...SESSION_OPTIONS) ? undefined : (launch.resume ?? launch.session);
    return {
      args: [
        launch.headless ? '-p' : '-i',
        launch.prompt,
        ...(session ? [launch.resume ? '--resume' : '--session-id', session] : []),
        ...streamArgs(stream, launch),
        ...withModel(launch, '-m'),
        ...(await worktreePermissions(launch)),
      ],
      env: { GEMINI_CLI_HOME: overlayHome(launch, settings(launch)), ...inheritedTrust(launch) },
      session,
    };
  },

  withoutSession: (args) => withoutOptions(args, SESSION_OPTIONS),

  setup(wiring) {
    const directory = join(geminiUserHome(wiring.env), '.gemini');
    return {
      directory,
      skills: join(directory, 'skills'),
      files: [{ path: join(directory, 'settings.json'), json: settings(wiring) }],
      notes: [],
    };
  },
};
