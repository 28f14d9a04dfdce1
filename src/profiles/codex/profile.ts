import { hash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { toolsFor } from '../../../protocol/method-traits.ts';
import { userHome } from '../../home/paths.ts';
import { tomlValue } from '../config/toml-edit.ts';
import { HOOK_TIMEOUT_S, type HookGroup, type Hooks, hookAdditions, hookGroup, hooksFromSetup, mcpHookGroup } from '../hooks.ts';
import { mcpServer, type Profile, shellCommand, streamArgs, type Wiring, withModel, withoutOptions } from '../profile.ts';
import { meter } from './meter.ts';
import { directoryOf, isSandboxed, worktreePermissions } from './sandbox.ts';
import { stream } from './stream.ts';

/** Codex's name for the source of settings that come from its command line. */
const FLAGS_SOURCE = '/<session-flags>/config.toml';
const INTERRUPT_TIMEOUT_S = 3;

function hooks(wiring: Wiring): Hooks {
  const command = shellCommand(wiring, 'hook', 'codex');
  const on = (matcher?: string): HookGroup[] => [hookGroup(command, HOOK_TIMEOUT_S, matcher)];
  // Do not ask for `agent_id`: only a subagent's events have that field, and a missing field fails the hook.
  const aroundTool = (fields: Record<string, string>, matcher?: string): HookGroup[] =>
    wiring.hooksByMcp ? [mcpHookGroup('codex', fields, matcher)] : on(matcher);
  return {
    SessionStart: on(),
    UserPromptSubmit: on(),
    PreToolUse: aroundTool({ tool: 'tool_name', input: 'tool_input' }, 'Bash|mcp__saidso__worker_done'),
    PostToolUse: aroundTool({}),
    PermissionRequest: on(),
    Interrupt: [hookGroup(command, INTERRUPT_TIMEOUT_S)],
    Stop: [...on(), hookGroup(shellCommand(wiring, 'wake', 'codex'), HOOK_TIMEOUT_S)],
  };
}

/** Approves only the worker's tools, because the coordinator's tools start processes. Dotted keys let the user add to `tools`. */
function server(wiring: Wiring): Record<string, unknown> {
  const tools = Object.fromEntries(toolsFor('workers').map((tool) => [`tools.${tool}.approval_mode`, 'approve']));
  return { ...mcpServer(wiring), ...(wiring.coordinator ? tools : { default_tools_approval_mode: 'approve' }) };
}

function snakeCase(event: string): string {
  return event.replace(/\B[A-Z]/g, '_$&').toLowerCase();
}

function sortKeys(_key: string, value: unknown): unknown {
  const isObject = typeof value === 'object' && value !== null && !Array.isArray(value);
  return isObject ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

/** Codex runs a hook only if it matches a trusted hash. The hash is of this JSON, with sorted keys. */
function trustedHash(event: string, { matcher, hooks: own }: HookGroup): string {
  const handlers = own.map((handler) => (handler.type === 'command' ? { ...handler, async: false } : handler));
  return `sha256:${hash('sha256', JSON.stringify({ event_name: snakeCase(event), hooks: handlers, matcher }, sortKeys))}`;
}

/** Trusts this launch's own hooks and no others, and turns off the copies that `setup` installed. */
function hookState(wiring: Wiring, own: Hooks): Record<string, object> {
  const trusted = Object.entries(own).flatMap(([event, groups]) =>
    groups.map((group, at) => [`${FLAGS_SOURCE}:${snakeCase(event)}:${at}:0`, { trusted_hash: trustedHash(event, group) }]),
  );
  const copies = hooksFromSetup(join(directoryOf(wiring), 'hooks.json'), wiring).flatMap(({ event, group, at }) =>
    [directoryOf(wiring), realpathSync.native(directoryOf(wiring))].map((folder) => [
      `${join(folder, 'hooks.json')}:${snakeCase(event)}:${group}:${at}`,
      { enabled: false },
    ]),
  );
  return Object.fromEntries([...trusted, ...copies]);
}

export const codex: Profile = {
  title: 'Codex CLI',
  meter,
  stream,
  isSandboxed,
  mcpHooks: { npmPackage: '@openai/codex', since: '0.177.0' },

  async launch(launch) {
    const own = hooks(launch);
    const settings = [
      ...worktreePermissions(launch),
      // Codex waits only a second for a server that is not required, and then goes on without its tools.
      'mcp_servers.saidso.required=true',
      ...Object.entries(server(launch)).map(([key, value]) => `mcp_servers.saidso.${key}=${tomlValue(value)}`),
      ...Object.entries({ ...own, state: hookState(launch, own) }).map(([key, value]) => `hooks.${key}=${tomlValue(value)}`),
    ];
    const given = withModel(launch, '-m').filter((arg) => arg !== '--no-daemon');
    const isExec = ['exec', 'e'].includes(given[0] ?? '');
    const args = launch.headless && !isExec ? ['exec', ...given] : given;
    const { resume } = launch;
    // `exec resume` takes fewer options than `exec`, so there the subcommand comes last.
    const [before, after] = !resume ? [[], []] : launch.headless || isExec ? [[], ['resume', resume]] : [['resume'], [resume]];
    // After the user's arguments: a -c that follows a subcommand drops every -c before it.
    const words = [
      ...before,
      ...args,
      ...streamArgs(stream, launch),
      ...settings.flatMap((setting) => ['-c', setting]),
      ...after,
    ];
    return { args: ['--no-daemon', ...words, launch.prompt], session: resume };
  },

  withoutSession: (args) => withoutOptions(args, ['resume', 'fork'], ['--last', '--all']),

  setup(wiring) {
    const folder = directoryOf(wiring);
    return {
      directory: folder,
      skills: join(userHome(wiring.env), '.agents/skills'),
      files: [
        { path: join(folder, 'hooks.json'), json: hookAdditions(hooks(wiring)) },
        {
          path: join(folder, 'config.toml'),
          toml: [
            { table: 'features', entries: { daemon_auto_start: false }, isOurs: false },
            { table: 'mcp_servers.saidso', entries: server(wiring), isOurs: true },
          ],
        },
      ],
      notes: [
        'Codex runs new hooks only once you trust them: review them at its next start, or with /hooks.',
        'Codex still joins a daemon that is already running. End that with `codex app-server daemon stop`, or pass --no-daemon.',
      ],
    };
  },
};
