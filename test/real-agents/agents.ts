// How each agent is pointed at the scripted model, with a dummy key, as a user who has been through its first-run questions
// and has set no permissions.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

export const PORT = 8471;
const URL = `http://127.0.0.1:${PORT}`;
const KEY = 'dummy-key-for-no-account';

export function save(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : `${JSON.stringify(content, null, 2)}\n`);
}

/** Adds to the top level of a JSON file. */
export function amend(path, settings) {
  save(path, { ...JSON.parse(readFileSync(path, 'utf8')), ...settings });
}

/** pi needs Node 22.19. Under an older one, this takes the Node that .ci/run installs. */
function nodeForPi() {
  if (process.versions.node.localeCompare('22.19', 'en', { numeric: true }) >= 0) return dirname(process.execPath);
  const folder = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'saidso/node24');
  if (!existsSync(folder)) throw new Error(`pi needs a newer Node: micromamba create -p ${folder} -c conda-forge nodejs=24`);
  return join(folder, 'bin');
}

/** These run no hooks. */
export const HOOKLESS = {
  opencode: {
    configure(world) {
      Object.assign(world.env, {
        OPENCODE_DISABLE_MODELS_FETCH: '1',
        OPENCODE_DISABLE_AUTOUPDATE: '1',
        npm_config_offline: 'true',
      });
      const anthropic = { options: { baseURL: `${URL}/v1`, apiKey: KEY }, models: { scripted: {}, other: {} } };
      save(world.path('.config/opencode/opencode.json'), { model: 'anthropic/scripted', provider: { anthropic } });
    },
  },
  pi: {
    configure(world) {
      world.env.PI_OFFLINE = '1';
      world.env.PATH = world.env.PATH.replace(dirname(process.execPath), nodeForPi());
      const scripted = { baseUrl: URL, apiKey: KEY, api: 'anthropic-messages', models: [{ id: 'scripted' }, { id: 'other' }] };
      save(world.path('.pi/agent/models.json'), { providers: { scripted } });
      save(world.path('.pi/agent/settings.json'), { defaultProvider: 'scripted', defaultModel: 'scripted' });
    },
  },
};

/** The arguments with which each asks a person. In a window, Claude Code would otherwise ask its provider. */
export const ASKS = { claude: ['--permission-mode', 'default'], codex: [], gemini: [] };

/** The arguments with which each runs a command in its own folder unasked. Codex keeps its sandbox. */
export const MAY_WRITE = {
  claude: [...ASKS.claude, '--allowedTools', 'Bash'],
  codex: [],
  gemini: ['--allowed-tools', 'run_shell_command'],
};

export const AGENTS = {
  claude: {
    takesSessionId: true,
    shell: (command) => [/ Bash$/, { command }],
    write: (path, content) => [/ Write$/, { file_path: path, content }],
    resume: (session) => `claude --resume ${session} 'Carry on'`,
    hasSaved: (world, session) =>
      readdirSync(world.path('.claude'), { recursive: true }).some((path) => path.endsWith(`${session}.jsonl`)),
    configure(world, project) {
      Object.assign(world.env, {
        ANTHROPIC_BASE_URL: URL,
        ANTHROPIC_API_KEY: KEY,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
        CLAUDE_CODE_TMPDIR: world.path('tmp'),
      });
      save(world.path('.claude.json'), {
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: [KEY.slice(-20)], rejected: [] },
        projects: { [project]: { hasTrustDialogAccepted: true } },
      });
      save(world.path('.claude/settings.json'), { promptSuggestionEnabled: false });
    },
  },
  codex: {
    takesSessionId: false,
    shell: (cmd) => [/ exec_command$/, { cmd, yield_time_ms: 30_000 }],
    write: (path, content) =>
      AGENTS.codex.shell(
        `apply_patch <<'END'\n*** Begin Patch\n*** Add File: ${path}\n+${content.trimEnd()}\n*** End Patch\nEND`,
      ),
    resume: (session) => `codex resume ${session} 'Carry on'`,
    configure(world, project) {
      world.env.SCRIPTED_KEY = KEY;
      save(
        world.path('.codex/config.toml'),
        `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false

[model_providers.scripted]
name = "scripted"
base_url = "${URL}/v1"
env_key = "SCRIPTED_KEY"

[projects.${JSON.stringify(project)}]
trust_level = "trusted"
`,
      );
    },
  },
  gemini: {
    takesSessionId: true,
    shell: (command) => [/ run_shell_command$/, { command }],
    write: (path, content) => [/ write_file$/, { file_path: path, content }],
    resume: (session) => `gemini --resume ${session} -i 'Carry on'`,
    configure(world, project) {
      Object.assign(world.env, { GOOGLE_GEMINI_BASE_URL: URL, GEMINI_API_KEY: KEY });
      save(world.path('.gemini/settings.json'), {
        security: { auth: { selectedType: 'gemini-api-key' } },
        model: { name: 'gemini-2.5-pro' },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
      });
      save(world.path('.gemini/trustedFolders.json'), { [project]: 'TRUST_FOLDER' });
    },
  },
};
