// The folders that each folder may import, type imports included. docs/architecture.md draws this.
const USES = {
  text: [],
  rules: [],
  transport: [],
  home: ['text'],
  profiles: ['text', 'home'],
  plans: ['text', 'rules', 'home'],
  identity: ['text', 'rules'],
  git: ['text'],
  conventions: ['text'],
  store: ['text', 'rules'],
  process: ['text', 'rules', 'home', 'identity'],
  panes: ['text', 'rules', 'home', 'identity', 'transport', 'process'],
  report: ['text', 'rules'],
  client: ['text', 'home', 'transport', 'report'],
  agents: ['text', 'home', 'profiles', 'client'],
  cli: ['text', 'rules', 'home', 'profiles', 'report', 'client', 'agents'],
  daemon: [
    'text',
    'rules',
    'transport',
    'home',
    'profiles',
    'identity',
    'store',
    'process',
    'panes',
    'git',
    'conventions',
    'plans',
  ],
};

/** Each imports only those after it. */
const DAEMON = [
  'serve.ts',
  'assemble.ts',
  'server/',
  'methods/',
  'rpc/',
  'links/far/',
  'landing/',
  'tasks/',
  'verify/',
  'checks/',
  'links/(?!far/)',
  'agents/',
  'workers/',
  'worktrees/',
  'access/',
  'dispatches/',
  'ledger/',
  'views/',
  'wording/',
  'context.ts',
  'locks.ts',
  'shortages.ts',
];

const either = (paths) => `(${paths.join('|')})`;
const rule = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    rule('no-cycle', {}, { circular: true }),
    rule('protocol-stands-alone', { path: '^protocol/' }, { path: '^src/' }),
    ...Object.entries(USES).map(([folder, uses]) =>
      rule(
        `${folder}-imports`,
        // In the one, the command line hands its process over to the daemon. The other asks the kernel about its own agent.
        { path: `^src/${folder}/`, pathNot: '^src/(cli/verbs/serve|agents/mcp/environment).ts' },
        { path: '^src/', pathNot: `^src/${either([folder, ...uses])}/` },
      ),
    ),
    ...DAEMON.map((layer, at) =>
      rule(
        'daemon-layers',
        { path: `^src/daemon/${layer}` },
        { path: '^src/daemon/', pathNot: `^src/daemon/${either(DAEMON.slice(at))}` },
      ),
    ),
    rule('every-folder-is-listed', { path: '^src/', pathNot: `^src/${either(Object.keys(USES))}/` }, {}),
    rule('every-daemon-layer-is-listed', { path: '^src/daemon/', pathNot: `^src/daemon/${either(DAEMON)}` }, {}),
    rule(
      'link-ends-stand-apart',
      { path: '^src/daemon/links/(home|far)/' },
      { path: '^src/daemon/links/(home|far)/', pathNot: '^src/daemon/links/$1/' },
    ),
    rule('tmux-is-behind-terminal', { pathNot: '^src/(panes/tmux/|daemon/serve.ts)' }, { path: '^src/panes/tmux/' }),
    rule('herdr-is-behind-terminal', { pathNot: '^src/(panes/herdr/|daemon/serve.ts)' }, { path: '^src/panes/herdr/' }),
    rule(
      'yaml-stays-in-the-plan-reader',
      { path: '^src/(daemon/serve|plans/read).ts' },
      { path: '^src/plans/document', reachable: true },
    ),
    rule('ink-stays-in-the-page', { pathNot: '^src/cli/page/' }, { path: 'node_modules/(ink|react)/' }),
    rule('rules-are-pure', { path: '^src/rules/' }, { pathNot: '^(src|protocol)/' }),
    rule(
      'native-code-stays-in-the-daemon',
      { pathNot: '^src/(identity|store|process|panes|daemon)/' },
      { path: 'node_modules/(better-sqlite3|koffi|pino)/' },
    ),
  ],
  options: { parser: 'swc', doNotFollow: { path: 'node_modules' } },
};
