import { quote } from '../../protocol/commands.ts';
import { defaultHomeDirectory, type Environment, type Home } from '../home/paths.ts';
import type { Addition } from './config/json-edit.ts';
import type { Meter } from './meter.ts';
import type { Stream } from './stream.ts';

/** How an agent reaches saidso on this host. */
export interface Wiring {
  home: Home;
  env: Environment;
  /** The command that runs saidso, with absolute paths, because agents trim the environment of the programs that they run. */
  saidso: string[];
  /** Whether the coordinator's tools are offered too. */
  coordinator: boolean;
  /** Whether the hooks around tool calls go to the MCP server, and start no process. */
  hooksByMcp?: boolean | undefined;
}

export interface AgentLaunch extends Wiring {
  cwd: string;
  prompt: string;
  headless: boolean;
  /** The user's arguments for the agent. */
  args: string[];
  /** A new session id, for an agent that accepts one. */
  session: string;
  /** An earlier session to resume, instead of `session`. */
  resume?: string | undefined;
  /** If `cwd` is in a worktree: the same folder in the user's checkout. */
  origin?: string | undefined;
  model?: string | undefined;
  /** The shell command of the task's check. */
  check?: string | undefined;
}

/** The parts of a launch that decide which settings the agent reads. */
export type SettingsContext = Pick<AgentLaunch, 'args' | 'env' | 'cwd' | 'origin'>;

/** Settings for one TOML table. */
export interface TomlAddition {
  table: string;
  entries: Record<string, unknown>;
  /** Whether saidso owns the whole table. If so, an undo removes the whole table. */
  isOurs: boolean;
}

export type ConfigFile = { path: string } & ({ json: Addition[] } | { toml: TomlAddition[] });

export interface Setup {
  /** The agent's own folder. */
  directory: string;
  skills: string;
  files: ConfigFile[];
  notes: string[];
}

export interface Profile {
  title: string;
  /** For an agent that can send hooks to an MCP server: its npm package, and the first version that can. */
  mcpHooks?: { npmPackage: string; since: string };
  launch(launch: AgentLaunch): Promise<{ args: string[]; env?: Environment; session?: string | undefined }>;
  /** Removes the arguments that choose a session, because saidso chooses the session at a restart. */
  withoutSession(args: string[]): string[];
  setup(wiring: Wiring): Setup;
  /** Whether the agent would run its commands in its own sandbox. True if its settings are unreadable. Never writes or throws. */
  isSandboxed?(launch: SettingsContext): boolean;
  /** Absent if the agent's usage cannot be read. */
  meter?: Meter;
  stream: Stream;
}

/** The wiring for a launch. `saidso setup` uses a separate launcher, in the agent's folder. */
export function wiringFor(home: Home, env: Environment, coordinator: boolean): Wiring {
  return { home, env, coordinator, saidso: [home.launcher] };
}

function saidsoCommand({ home, saidso, env }: Wiring, ...words: string[]): string[] {
  return [...saidso, ...words, ...(home.directory === defaultHomeDirectory(env) ? [] : ['--home', home.directory])];
}

export function shellCommand(wiring: Wiring, ...words: string[]): string {
  return saidsoCommand(wiring, ...words)
    .map(quote)
    .join(' ');
}

export function mcpServer(wiring: Wiring): { command: string; args: string[] } {
  const [command = '', ...args] = saidsoCommand(wiring, 'mcp', '--compact', ...(wiring.coordinator ? ['--coordinator'] : []));
  // Always pass --home, because the agent may give its MCP servers another HOME than saidso had.
  return { command, args: args.includes('--home') ? args : [...args, '--home', wiring.home.directory] };
}

export function hasOption(args: string[], ...names: string[]): boolean {
  return args.some((arg) => names.includes(arg.split('=')[0] as string));
}

/** Removes options. An option in `withValue` takes the next word with it, unless that word is another option. */
export function withoutOptions(args: string[], withValue: string[], switches: string[] = []): string[] {
  const isValue = (arg: string, at: number): boolean => withValue.includes(args[at - 1] ?? '') && !arg.startsWith('-');
  return args.filter((arg, at) => !hasOption([arg], ...withValue, ...switches) && !isValue(arg, at));
}

/** Each value of an option, written as `--name VALUE`, `--name=VALUE` or `-nVALUE`. */
export function valuesOf(args: string[], ...names: string[]): string[] {
  return args.flatMap((arg, at) => {
    if (names.includes(arg)) return args[at + 1] ?? [];
    const name = names.find((each) => arg.startsWith(each.length === 2 ? each : `${each}=`));
    return name === undefined ? [] : arg.slice(name.length).replace(/^=/, '');
  });
}

/** The user's arguments with the launch's model, which replaces any model in them: some agents refuse to be given two. */
export function withModel({ args, model }: Pick<AgentLaunch, 'args' | 'model'>, ...aliases: string[]): string[] {
  return model === undefined ? args : [...withoutOptions(args, ['--model', ...aliases]), '--model', model];
}

/** Whether a headless agent with these arguments prints the events that saidso reads, and not a format that the user chose. */
export function printsEvents({ formatOptions }: Stream, args: string[]): boolean {
  return !hasOption(args, ...formatOptions);
}

export function streamArgs(stream: Stream, { headless, args }: AgentLaunch): string[] {
  return headless && printsEvents(stream, args) ? stream.args : [];
}

/** The commands that an agent needs to run its task's check. The shell's parser is loaded only if there is a check. */
export async function checkCommands({ check }: AgentLaunch): Promise<string[]> {
  return check ? (await import('./check-commands.ts')).commandsOf(check) : [];
}
