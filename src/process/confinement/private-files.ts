// The files and variables that are hidden from a confined command, and the caches that it may write to.

import { join } from 'node:path';
import { userHome } from '../../home/paths.ts';

type Variables = Record<string, string>;

/** Relative to the user's home folder. SECURITY.md has the same list. */
const CREDENTIALS = [
  ...['.ssh', '.gnupg', '.netrc', '.git-credentials', '.password-store', '.vault-token', '.pgpass', '.my.cnf'],
  ...['.aws', '.azure', '.kube', '.docker', '.oci', '.terraform.d'],
  ...[
    '.pypirc',
    '.cargo/credentials',
    '.cargo/credentials.toml',
    '.gem/credentials',
    '.local/share/keyrings',
    'Library/Keychains',
  ],
  ...['.claude', '.claude.json', '.codex', '.gemini', '.pi', '.local/share/opencode', '.cursor', '.copilot', '.saidso'],
  ...['.bash_history', '.zsh_history', '.mozilla'],
];

/** Relative to the user's configuration folder. */
const CONFIG_CREDENTIALS = [
  'gcloud',
  'gh',
  'glab-cli',
  'hub',
  'git/credentials',
  'op',
  'github-copilot',
  'opencode',
  'google-chrome',
  'chromium',
];

/** Variables that give other locations for credentials. */
const LOCATION_VARIABLES = [
  ...['CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'PI_CODING_AGENT_DIR', 'GNUPGHOME', 'GH_CONFIG_DIR', 'DOCKER_CONFIG', 'CLOUDSDK_CONFIG'],
  ...['AWS_SHARED_CREDENTIALS_FILE', 'GOOGLE_APPLICATION_CREDENTIALS', 'KUBECONFIG', 'XDG_RUNTIME_DIR'],
];

const SECRET_VARIABLE =
  /_(API_KEY|AUTH_TOKEN|OAUTH_TOKEN|ACCESS_TOKEN|CLIENT_SECRET)$|^(GH|GITHUB|GITLAB|NPM|HF|VAULT|CARGO_REGISTRY|AWS_SESSION)_TOKEN$|^AWS_(SECRET_ACCESS_KEY|ACCESS_KEY_ID)$|^SSH_AUTH_SOCK$|^npm_config_.*_(auth|password)/i;

export function credentialsOf(env: Variables): string[] {
  const home = userHome(env);
  return [
    ...CREDENTIALS.map((path) => join(home, path)),
    ...[join(home, '.config'), env.XDG_CONFIG_HOME].flatMap((folder) =>
      folder ? CONFIG_CREDENTIALS.map((path) => join(folder, path)) : [],
    ),
    ...LOCATION_VARIABLES.flatMap((name) => env[name]?.split(':') ?? []),
    ...(env.GEMINI_CLI_HOME ? [join(env.GEMINI_CLI_HOME, '.gemini')] : []),
    ...(env.XDG_DATA_HOME ? [join(env.XDG_DATA_HOME, 'opencode')] : []),
  ];
}

/** `kept` are the names that the task itself has set. */
export function withoutSecrets(env: Variables, kept: string[]): Variables {
  return Object.fromEntries(Object.entries(env).filter(([name]) => kept.includes(name) || !SECRET_VARIABLE.test(name)));
}

export function npmSettingsOf(env: Variables): string {
  return env.npm_config_userconfig || env.NPM_CONFIG_USERCONFIG || join(userHome(env), '.npmrc');
}

/** Files that hold both a registry's token and settings that an install needs. */
export function registrySettingsOf(env: Variables): string[] {
  return [npmSettingsOf(env), ...['.npmrc', '.yarnrc.yml', '.bunfig.toml'].map((name) => join(userHome(env), name))];
}

export function withoutLogins(settings: string): string {
  return settings
    .replace(/^.*(_auth|authToken|authIdent|password|\btoken|^key)\w*"?\s*[=:].*$/gim, '')
    .replace(/(:\/\/)[^/\s@]+@/g, '$1');
}

/** Each package manager's program and cache folder. */
export function cachesOf(env: Variables, platform: string): [program: string, folder: string][] {
  const home = userHome(env);
  const isMac = platform === 'darwin';
  const cache = isMac ? join(home, 'Library/Caches') : env.XDG_CACHE_HOME || join(home, '.cache');
  const pnpm =
    env.PNPM_HOME || (isMac ? join(home, 'Library/pnpm') : join(env.XDG_DATA_HOME || join(home, '.local/share'), 'pnpm'));
  const cargo = env.CARGO_HOME || join(home, '.cargo');
  return [
    ['npm', npmCacheOf(env)],
    ['npm', join(cache, 'node-gyp')],
    ['pnpm', join(pnpm, 'store')],
    ['pnpm', join(cache, 'pnpm')],
    ['yarn', env.YARN_CACHE_FOLDER || join(cache, isMac ? 'Yarn' : 'yarn')],
    ['yarn', join(home, '.yarn/berry')],
    ['corepack', env.COREPACK_HOME || join(env.XDG_CACHE_HOME || join(home, '.cache'), 'node/corepack')],
    ['bun', env.BUN_INSTALL_CACHE_DIR || join(home, '.bun/install/cache')],
    ['uv', env.UV_CACHE_DIR || join(env.XDG_CACHE_HOME || join(home, '.cache'), 'uv')],
    ['pip', env.PIP_CACHE_DIR || join(cache, 'pip')],
    ['cargo', join(cargo, 'registry')],
    ['cargo', join(cargo, 'git')],
    ['go', env.GOMODCACHE || join(env.GOPATH?.split(':')[0] || join(home, 'go'), 'pkg/mod')],
    ['go', env.GOCACHE || join(cache, 'go-build')],
    ['mvn', join(home, '.m2/repository')],
  ];
}

export function npmCacheOf(env: Variables): string {
  return env.npm_config_cache || env.NPM_CONFIG_CACHE || join(userHome(env), '.npm');
}
