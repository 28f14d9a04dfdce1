import { hash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { SaidsoError } from '../../../protocol/errors.ts';
import { toolsFor } from '../../../protocol/method-traits.ts';
import { userHome } from '../../home/paths.ts';
import { readConfig, writeConfig } from '../config/file.ts';
import type { Addition } from '../config/json-edit.ts';
import { mergeJson } from '../config/json-merge.ts';
import { HOOK_TIMEOUT_S, type Hooks, hookAdditions, hookGroup, hooksFromSetup, mcpHookGroup, missingHooks } from '../hooks.ts';
import {
  type AgentLaunch,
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
import { worktreePermissions } from './permissions.ts';
import { directoryOf, isSandboxed } from './settings.ts';
import { stream } from './stream.ts';

const NO_DAEMON = { CLAUDE_CODE_DISABLE_AGENT_VIEW: '1' };
/** Unset these variables: a worker would inherit them from a Claude Code coordinator, and act as its child session. */
const NOT_NESTED = {
  CLAUDECODE: undefined,
  CLAUDE_CODE_ENTRYPOINT: undefined,
  CLAUDE_CODE_SESSION_ID: undefined,
  CLAUDE_CODE_CHILD_SESSION: undefined,
};
const WAKE_TIMEOUT_S = 7 * 24 * 3600;
const SESSION_OPTIONS = ['--session-id', '--resume', '-r', '--from-pr', '--teleport'];
const SESSION_SWITCHES = ['--continue', '-c'];

function hooks(wiring: Wiring): Hooks {
  const command = shellCommand(wiring, 'hook', 'claude');
  const on = (matcher?: string): Hooks[string] => [hookGroup(command, HOOK_TIMEOUT_S, matcher)];
  const wake = {
    type: 'command',
    command: shellCommand(wiring, 'wake', 'claude'),
    timeout: WAKE_TIMEOUT_S,
    asyncRewake: true,
  } as const;
  const aroundTool = (fields: Record<string, string>, matcher?: string): Hooks[string] =>
    wiring.hooksByMcp ? [mcpHookGroup('claude', { subagent: 'agent_id', ...fields }, matcher)] : on(matcher);
  const withWaking = [...on(), { hooks: [wake] }];
  return {
    SessionStart: on(),
    UserPromptSubmit: on(),
    PreToolUse: aroundTool({ tool: 'tool_name', input: 'tool_input' }, 'Bash|mcp__saidso__worker_done'),
    PostToolUse: aroundTool({}),
    PostToolUseFailure: aroundTool({}),
    // Esc at a permission prompt ends the turn without another hook, so the wake hook must start here too.
    PermissionRequest: withWaking,
    Notification: on('permission_prompt|idle_prompt|agent_needs_input'),
    Stop: withWaking,
    StopFailure: withWaking,
  };
}

/** Without `alwaysLoad`, the first turn does not wait for the server, and its tools stay hidden until the model searches. */
function server(wiring: Wiring): object {
  return { type: 'stdio', ...mcpServer(wiring), alwaysLoad: true };
}

/** Approves only the worker's tools, because the coordinator's tools start processes. */
const ALLOWED: Addition[] = toolsFor('workers').map((tool) => ({
  path: ['permissions', 'allow'],
  value: `mcp__saidso__${tool}`,
  isItem: true,
}));

/** Claude Code reads only the last --settings, so saidso's settings are merged into the user's. */
function withSettings(launch: AgentLaunch, additions: Addition[]): string[] {
  const args = withModel(launch).flatMap((arg) => (arg.startsWith('--settings=') ? ['--settings', arg.slice(11)] : [arg]));
  const at = args.lastIndexOf('--settings');
  if (at === -1) return ['--settings', JSON.stringify(JSON.parse(mergeJson('', additions, 'settings').text)), ...args];
  const given = args[at + 1] ?? '';
  const text = given.trimStart().startsWith('{') ? given : given && readConfig(resolve(launch.cwd, given))?.text;
  if (!text)
    throw new SaidsoError('not_found', `There are no settings in "${given}".`, 'Give --settings a file or a JSON object.');
  // Passed as a file, because the user's settings may hold secrets and anyone can read a process's arguments.
  const merged = mergeJson(text, additions, 'The value of --settings').text;
  const folder = join(launch.home.directory, 'agents');
  const path = join(folder, `claude-${hash('sha256', merged).slice(0, 16)}.json`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeConfig(path, { text: merged, mark: '' });
  return args.with(at + 1, path);
}

export const claude: Profile = {
  title: 'Claude Code',
  meter,
  stream,
  isSandboxed,
  mcpHooks: { npmPackage: '@anthropic-ai/claude-code', since: '2.1.118' },

  async launch(launch) {
    const { args, prompt, headless, resume } = launch;
    const session = hasOption(args, ...SESSION_OPTIONS, ...SESSION_SWITCHES) ? undefined : (resume ?? launch.session);
    const readsUserSettings = !hasOption(args, '--setting-sources', '--restricted');
    const installed = readsUserSettings ? hooksFromSetup(join(directoryOf(launch), 'settings.json'), launch) : [];
    return {
      // The prompt comes first: several options take every word that follows them.
      args: [
        ...(headless && !hasOption(args, '-p', '--print') ? ['-p'] : []),
        prompt,
        ...['--mcp-config', JSON.stringify({ mcpServers: { saidso: server(launch) } })],
        ...(session ? [resume ? '--resume' : '--session-id', session] : []),
        ...streamArgs(stream, launch),
        ...withSettings(launch, [
          ...ALLOWED,
          ...(await worktreePermissions(launch)),
          ...hookAdditions(missingHooks(installed, hooks(launch))),
        ]),
      ],
      env: { ...NO_DAEMON, ...NOT_NESTED },
      session,
    };
  },

  withoutSession: (args) => withoutOptions(args, SESSION_OPTIONS, [...SESSION_SWITCHES, '--fork-session']),

  setup(wiring) {
    const folder = directoryOf(wiring);
    const noDaemon = Object.entries(NO_DAEMON).map(([name, value]) => ({ path: ['env', name], value }));
    return {
      directory: folder,
      skills: join(folder, 'skills'),
      files: [
        { path: join(folder, 'settings.json'), json: [...hookAdditions(hooks(wiring)), ...ALLOWED, ...noDaemon] },
        {
          path: join(wiring.env.CLAUDE_CONFIG_DIR || userHome(wiring.env), '.claude.json'),
          json: [{ path: ['mcpServers', 'saidso'], value: server(wiring) }],
        },
      ],
      notes: [],
    };
  },
};
