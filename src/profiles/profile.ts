import { quote } from '../../protocol/commands.ts';
import { defaultHomeDirectory, type Environment, type Home } from '../home/paths.ts';
import type { Addition } from './config/json-edit.ts';
import type { Meter } from './meter.ts';
import type { Stream } from './stream.ts';

/** How an agent reaches saidso on this host. */
export interface Wiring {
  home: Home;
  env: Environment;
  /** The command that runs saidso, by full paths: agents trim the environment of what they run. */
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
  /** The user's own, passed through. */
  args: string[];
  /** A fresh id, for an agent that takes one. */
  session: string;
  /** An earlier session to go on with, in place of that. */
  resume?: string | undefined;
  /** If `cwd` is in a worktree: the same folder in the user's checkout. */
  origin?: string | undefined;
  model?: string | undefined;
  /** The shell line of its task's check. */
  check?: string | undefined;
}

/** What decides which settings an agent reads. */
export type Circumstances = Pick<AgentLaunch, 'args' | 'env' | 'cwd' | 'origin'>;

/** Settings for one TOML table. */
export interface TomlAddition {
  table: string;
  entries: Record<string, unknown>;
  /** The table is ours alone, and goes whole. */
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
  /** For an agent that can send a hook to an MCP server: its npm package, and its first version that can. */
  mcpHooks?: { npmPackage: string; since: string };
  launch(launch: AgentLaunch): Promise<{ args: string[]; env?: Environment; session?: string | undefined }>;
  /** The user's arguments without those that choose a session: at a restart, that is saidso's choice. */
  withoutSession(args: string[]): string[];
  setup(wiring: Wiring): Setup;
  /** Whether the agent would run its commands in a sandbox of its own. It changes nothing, and never throws. */
  isSandboxed?(launch: Circumstances): boolean;
  /** Absent if its usage cannot be read. */
  meter?: Meter;
  stream: Stream;
}

/** For a launch. `saidso setup` has a launcher of its own. */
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
  // An agent that passes HOME on to its servers may not pass the one that saidso had.
  return { command, args: args.includes('--home') ? args : [...args, '--home', wiring.home.directory] };
}

export function hasOption(args: string[], ...names: string[]): boolean {
  return args.some((arg) => names.includes(arg.split('=')[0] as string));
}

/** An option in `withValue` goes with the word after it, unless that is another option. */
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

/** Whether a headless agent with these arguments prints the events that saidso asks for, and not a format of the user's. */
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
