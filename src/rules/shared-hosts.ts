import { commandWords, type ProcessState, type SharedHost } from './process.ts';

const OVER_SSH = 'A forwarded socket proves nothing: link the host with `saidso link add`, and start workers there with --host.';

function hosts(cure: string | null, ...names: string[]): SharedHost[] {
  return names.map((name) => ({ name, cure }));
}

/** Processes that run commands for several panes. docs/concepts.md lists them too. */
export const SHARED_HOSTS: readonly SharedHost[] = [
  ...hosts(null, 'tmux', 'tmate', 'screen', 'SCREEN', 'zellij', 'herdr', 'dtach', 'abduco'),
  ...hosts(null, 'wezterm-mux-server', 'wezterm-gui', 'gnome-terminal-server', 'konsole', 'kitty', 'ghostty', 'alacritty'),
  ...hosts(null, 'sshd', 'sshd-session', 'dropbear', 'mosh-server', 'systemd --user', 'saidso serve', 'saidso relay'),
  ...hosts(OVER_SSH, 'ssh'),
  ...hosts('Start Claude Code with CLAUDE_CODE_DISABLE_AGENT_VIEW=1.', 'claude daemon', 'claude bg-pty-host', 'claude bg-spare'),
  ...hosts('Start Codex with --no-daemon.', 'codex app-server'),
  ...hosts('Start OpenCode with --standalone.', 'opencode serve'),
];

/** Only the program and its first argument count, so that a prompt cannot make an agent a shared host. */
export function matchSharedHost(process: Pick<ProcessState, 'argv' | 'name'>, list: readonly SharedHost[]): SharedHost | null {
  const [program, first] = commandWords(process);
  const withSubcommand = `${program} ${first}`;
  return list.find(({ name }) => name === program || name === withSubcommand) ?? null;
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
