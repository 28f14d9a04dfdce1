import { AGENTS } from '../../protocol/agents.ts';

/** What the kernel says about a process at one moment. */
export interface ProcessState {
  pid: number;
  parent: number;
  group: number;
  session: number;
  /** The controlling terminal's device number; 0 for none. */
  terminal: number;
  foregroundGroup: number;
  /** The kernel's short name for the process (`comm` on Linux). */
  name: string;
  argv: string[];
}

export interface SharedHost {
  /** As the list spells it: a program, and perhaps the subcommand that makes it a host. */
  name: string;
  /** Advice on how to run without this shared host. */
  cure: string | null;
}

export interface Ancestor extends ProcessState {
  incarnation: string;
  sharedHost: SharedHost | null;
}

/** A process, then its parents, up to and including the first shared host. */
export type Chain = readonly Ancestor[];

const INTERPRETER = /^(node|nodejs|bun|deno|python[\d.]*)$/;
const SHELL = /^(sh|ash|dash|bash|zsh|fish|ksh|mksh|csh|tcsh|nu|xonsh|elvish|pwsh)$/;
const EDITORS = new Set(
  `code code-insiders code-server codium cursor windsurf server-main bootstrap-fork electron zed zed-editor lapce sublime_text kate
   idea pycharm webstorm goland clion rider rubymine phpstorm rustrover emacs vim gvim nvim hx`.split(/\s+/),
);
/** The entry scripts of agents installed by npm, for an agent that is run by its path. */
const AGENT_SCRIPT = /\/(claude-code|gemini-cli|pi-coding-agent)\/(\w+\/)?(cli|index|gemini)\.js$/;
const SHELL_OPTION_WITH_VALUE = /^(--rcfile|--init-file|[-+][oO])$/;

function programOf(path: string): string {
  // Claude Code's own installer names each binary after its version.
  if (/\/claude\/versions\/[^/]+$/.test(path)) return 'claude';
  return path.slice(path.lastIndexOf('/') + 1).replace(/^-|:$|\.([cm]?js|ts|exe)$/g, '');
}

/** The program's name and its arguments, seen past an interpreter or a rewritten process title. */
export function commandWords({ argv, name }: Pick<ProcessState, 'argv' | 'name'>): [string, ...string[]] {
  const isTitle = argv.length === 1 && !argv[0]?.startsWith('/');
  // A program can also be given a title, such as "claude bg-spare", in place of its path alone.
  const hasTitle = isTitle || /^[\w.-]+ [\w-]+$/.test(argv[0] ?? '');
  const words = hasTitle ? [...(argv[0] as string).split(' '), ...argv.slice(1)] : argv;
  const script = INTERPRETER.test(programOf(words[0] ?? '')) ? words.findIndex((word, at) => at > 0 && !word.startsWith('-')) : 0;
  const isInline = words.slice(1, Math.max(script, 0)).some((word) => /^(-[cep]|--eval|--print)$/.test(word));
  const start = isInline ? 0 : Math.max(script, 0);
  return [programOf(words[start] || name), ...words.slice(start + 1)];
}

/** A name for messages. Arguments can hold secrets, so they are never shown. */
export function programName(process: ProcessState): string {
  return commandWords(process)[0].slice(0, 40).toWellFormed();
}

export function isShell(process: ProcessState): boolean {
  return SHELL.test(commandWords(process)[0]);
}

export function isAgent(process: ProcessState): boolean {
  // Codex names its binary after the platform, and OpenCode 2 also installs as opencode2.
  const program = commandWords(process)[0].replace(/2$|-(x86_64|aarch64)-.*/, '');
  return (AGENTS as readonly string[]).includes(program) || process.argv.slice(0, 4).some((word) => AGENT_SCRIPT.test(word));
}

export function isEditor(process: ProcessState): boolean {
  const program = commandWords(process)[0].toLowerCase();
  return EDITORS.has(program) || /^(code|cursor) helper/.test(program);
}

/** A shell that takes its commands from a person, not from a script or `-c`. */
export function isInteractiveShell(process: ProcessState): boolean {
  const [program, ...args] = commandWords(process);
  if (!SHELL.test(program) || process.terminal === 0) return false;
  return args.every(
    (arg, at) => SHELL_OPTION_WITH_VALUE.test(args[at - 1] ?? '') || (/^[-+]/.test(arg) && !/^-[a-z]*c/.test(arg)),
  );
}

/** The outermost process, below any shared host, that leads a session with a terminal. */
export function paneRoot(chain: Chain): Ancestor | undefined {
  return chain.findLast((process) => !process.sharedHost && process.session === process.pid && process.terminal !== 0);
}

/** The shared hosts whose panes have ids that saidso can ask for. */
const PANE_SERVERS = ['tmux', 'herdr'];

/** The terminal server at the top of the chain, if the chain runs through one of its panes. */
export function paneServer(chain: Chain, kind?: 'tmux' | 'herdr'): Ancestor | undefined {
  const top = chain.at(-1);
  return (kind ? [kind] : PANE_SERVERS).includes(top?.sharedHost?.name ?? '') &&
    chain.length > 1 &&
    paneRoot(chain) === chain.at(-2)
    ? top
    : undefined;
}
