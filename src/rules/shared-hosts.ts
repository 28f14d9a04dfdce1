import { commandWords, type ProcessState, type SharedHost } from './process.ts';

const OVER_SSH = 'A forwarded socket proves nothing: link the host with `saidso link add`, and start workers there with --host.';

const NO_AGENT_VIEW = 'Start Claude Code with CLAUDE_CODE_DISABLE_AGENT_VIEW=1.';

function hosts(cure: string | null, ...names: string[]): SharedHost[] {
  return names.map((name) => ({ name, cure }));
}

/** Programs that run commands for several panes, so being a descendant of one proves nothing about a caller. */
export const SHARED_HOSTS: readonly SharedHost[] = [
  ...hosts(null, 'tmux', 'tmate', 'screen', 'SCREEN', 'zellij', 'herdr', 'dtach', 'abduco'),
  ...hosts(null, 'wezterm-mux-server', 'wezterm-gui', 'gnome-terminal-server', 'konsole', 'kitty', 'ghostty', 'alacritty'),
  ...hosts(null, 'sshd', 'sshd-session', 'dropbear', 'mosh-server', 'systemd --user', 'saidso serve', 'saidso relay'),
  ...hosts(OVER_SSH, 'ssh'),
  ...hosts(NO_AGENT_VIEW, 'claude daemon', 'claude bg-pty-host', 'claude bg-spare'),
  ...hosts(NO_AGENT_VIEW, 'claude --bg-pty-host', 'claude --bg-spare'),
  ...hosts('Start Codex with --no-daemon.', 'codex app-server', 'codex exec-server', 'codex remote-control'),
  ...hosts('Start OpenCode with --standalone.', 'opencode serve', 'opencode web'),
];

/** Options that these agents take before a subcommand. Any other option ends the search, because a prompt may follow it. */
const LEADING_OPTIONS = new Map<string, { withValue: RegExp; alone: RegExp }>([
  ['claude', { withValue: /^--(settings|setting-sources|debug-file)$/, alone: /^--(allow-)?dangerously-skip-permissions$/ }],
  [
    'codex',
    {
      withValue: /^(-[cmpsaC]|--(config|enable|disable|model|profile|sandbox|ask-for-approval|cd))$/,
      alone: /^--(strict-config|search|oss)$/,
    },
  ],
  ['opencode', { withValue: /^--(log-level|port|hostname)$/, alone: /^--(print-logs|pure)$/ }],
]);

function subcommandOf(program: string, args: string[]): string | undefined {
  const options = LEADING_OPTIONS.get(program);
  for (let at = 0; ; at++) {
    const word = args[at];
    if (!options || word === undefined) return word;
    if (options.withValue.test(word)) at++;
    else if (!options.alone.test(word) && !options.withValue.test(word.split('=')[0] as string)) return word;
  }
}

/** Strips a version, as in tmux-3.3a. A tmux server is also recognised by its short name. */
function plainName(program: string, shortName: string): string {
  if (program === 'opencode2') return 'opencode';
  return shortName === 'tmux: server' ? 'tmux' : program.replace(/[-_]?v?\d{1,9}(\.\d{1,9}){1,4}[a-z]?$/, '');
}

/** Only the program and its subcommand count, so that a prompt cannot make an agent a shared host. */
export function matchSharedHost(process: Pick<ProcessState, 'argv' | 'name'>, list: readonly SharedHost[]): SharedHost | null {
  const [given, ...args] = commandWords(process);
  const program = list.some(({ name }) => name.split(' ')[0] === given) ? given : plainName(given, process.name);
  const withSubcommand = `${program} ${subcommandOf(program, args)}`;
  const host = list.find(({ name }) => name === program || name === withSubcommand) ?? null;
  // The built-in one-word hosts are all compiled programs, so `node screen.mjs` is an unrelated script.
  const isNamesake =
    host?.name === program && SHARED_HOSTS.includes(host) && /\.[cm]?[jt]s$/.test(process.argv.at(-args.length - 1) ?? '');
  // With --standalone, OpenCode runs its tools under a private server that no other pane uses.
  const isPrivate =
    host?.name === 'opencode serve' && SHARED_HOSTS.includes(host) && args.includes('--stdio') && !args.includes('--service');
  return isNamesake || isPrivate ? null : host;
}

/** The user's additions: one `PROGRAM` or `PROGRAM SUBCOMMAND` a line, with # for comments. */
export function parseSharedHosts(text: string): { hosts: SharedHost[]; badLine: number | null } {
  const lines = text.split(/\r\n|\r|\n/).map((line) => line.replace(/#.*/, '').split(/\s+/).filter(Boolean));
  const named = lines.filter((words) => words.length > 0);
  return {
    hosts: named.map(([path = '', ...args]) => ({
      name: commandWords({ argv: [path, ...args], name: path }).join(' '),
      cure: null,
    })),
    badLine: lines.findIndex((words) => words.length > 2) + 1 || null,
  };
}
