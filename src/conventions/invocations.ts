// Works out from a command's words which scripts, files and configuration the command uses.
import { posix } from 'node:path';
import { commandsIn, locate, type SimpleCommand } from './commands.ts';
import { INTERPRETERS, PACKAGE_MANAGER, type Program, SHELL, TASK_RUNNERS, TEST_RUNNER, WRAPPERS } from './programs.ts';

export type Invocation =
  /** `name` is a glob, as npm-run-all reads it. `config` is a `--config` that is passed on to the script. */
  | { kind: 'script'; name: string; folder: string; inWorkspaces: boolean; config?: string }
  | { kind: 'file'; path: string; folder: string; mayBeShell: boolean }
  | { kind: 'recipes'; files: string[]; folder: string; searchesUp: boolean }
  | { kind: 'config'; path: string };

const NOT_SHELL = /\.([cm]?[jt]sx?|py|rb|pl|php|go)$/;
const CONFIG_OPTION = /^(-c|--config|--config-file|--configuration|--rcfile)$/;
const FOLDER_OPTION = /^(-C|--prefix|--dir|--cwd|--chdir|--directory)$/;
const WORKSPACE_WORD = /^(-w|-ws|-r|-F|--workspaces?|--recursive|--filter|workspaces?|recursive)(=|$)/;
const MANAGER_VERB = /^(run|run-script|exec|x|dlx|workspaces|foreach|recursive)$/;
const INSTALL = ['install', 'prepare'];
const SCRIPTS_OF_VERB = new Map(Object.entries({ t: ['test'], tst: ['test'], ci: INSTALL, i: INSTALL, install: INSTALL }));

/** Reads `--option value` and `--option=value`. The last one wins. */
function optionValue(args: string[], option: RegExp): string | undefined {
  const words = args.flatMap((arg) => /^(-[^=]+)=(.*)$/s.exec(arg)?.slice(1) ?? arg);
  return words.findLast((_word, at) => option.test(words[at - 1] ?? ''));
}

/** Splits at the first word that is not an option, an option's value, or `skipped`. */
function atOperand(args: string[], valueOptions: RegExp, skipped?: RegExp): [options: string[], rest: string[]] {
  const at = args.findIndex(
    (arg, index) => !/^[-+]/.test(arg) && !valueOptions.test(args[index - 1] ?? '') && !skipped?.test(arg),
  );
  return at === -1 ? [args, []] : [args.slice(0, at), args.slice(at)];
}

function scriptsNamed(names: string[], folder: string, inWorkspaces: boolean, config?: string): Invocation[] {
  // A variable or a glob in the folder, as in a loop over packages, may stand for any package.
  return names.map((name) => ({ kind: 'script', name, folder, inWorkspaces: inWorkspaces || /[$*]/.test(folder), config }));
}

function ofPackageManager(manager: string, args: string[], from: string): Invocation[] {
  const isNpm = manager === 'npm';
  const valueOptions = new RegExp(`${PACKAGE_MANAGER.valueOptions.source}|^${isNpm ? '-w' : 'workspace'}$`);
  const [leading, rest] = atOperand(args, valueOptions, new RegExp(`${MANAGER_VERB.source}|^workspace$`));
  // Only npm still reads its own options after the script's name.
  const options = isNpm && args.includes('--') ? args.slice(0, args.indexOf('--')) : isNpm ? args : leading;
  const folder = locate(from, optionValue(options, FOLDER_OPTION) ?? '.');
  const [name = 'install'] = rest;
  if (leading.some((word) => /^(exec|x|dlx)$/.test(word)))
    return invocationsOf({ words: rest.filter((word) => word !== '--'), folder });
  const hasRun = leading.some((word) => word.startsWith('run'));
  // `bun test` is bun's built-in runner, and not a script.
  if (manager === 'bun' && name === 'test' && !hasRun) return [];
  const names = (!hasRun && SCRIPTS_OF_VERB.get(name)) || [name];
  const inWorkspaces = options.some((word) => WORKSPACE_WORD.test(word));
  // pnpm, yarn and bun fall back to a program or a file if no script has the name.
  const fallback = isNpm ? [] : invocationsOf({ words: rest, folder });
  return [...scriptsNamed(names, folder, inWorkspaces, optionValue(rest, CONFIG_OPTION)), ...fallback];
}

function ofWrapper({ valueOptions, noRunOptions }: Program, args: string[], from: string): Invocation[] {
  const [options, words] = atOperand(args, valueOptions, /^(run|exec|\w+=.*|[\d.]+[smhd]?)$/s);
  if (options.some((option) => noRunOptions.test(option))) return [];
  const folder = locate(from, optionValue(options, FOLDER_OPTION) ?? '.');
  return options.at(-1) === '-c' ? invocationsIn(words[0] ?? '', folder) : invocationsOf({ words, folder });
}

function ofInterpreter(interpreter: Program, args: string[], folder: string): Invocation[] {
  const [options, words] = atOperand(args, interpreter.valueOptions);
  const script = optionValue(options, /^--run$/);
  if (script !== undefined) return scriptsNamed([script], folder, false);
  const [operand] = words;
  if (operand === undefined || options.some((option) => interpreter.noRunOptions.test(option))) return [];
  const mayBeShell = interpreter === SHELL;
  if (mayBeShell && options.some((option) => /^-[a-z]*c[a-z]*$/.test(option))) return invocationsIn(operand, folder);
  const files = (...paths: string[]): Invocation[] =>
    paths.map((path) => ({ kind: 'file', path: locate(folder, path), folder, mayBeShell }));
  if (interpreter.name.test('node')) return files(operand, `${operand}.js`, `${operand}.ts`);
  if (mayBeShell || options.at(-1) !== '-m') return files(operand);
  const module = operand.replaceAll('.', '/');
  return [...files(`${module}.py`, `${module}/__main__.py`), ...invocationsOf({ words, folder })];
}

function ofProgram(name: string, args: string[], folder: string): Invocation[] {
  const isNamed = (program: { name: RegExp }): boolean => program.name.test(name);
  const [wrapper, interpreter, runner] = [WRAPPERS.find(isNamed), INTERPRETERS.find(isNamed), TASK_RUNNERS.find(isNamed)];
  if (wrapper) return ofWrapper(wrapper, args, folder);
  if (interpreter) return ofInterpreter(interpreter, args, folder);
  if (isNamed(PACKAGE_MANAGER)) return ofPackageManager(name, args, folder);
  if (runner) {
    const file = optionValue(args, runner.file);
    const place = locate(folder, optionValue(args, runner.folder) ?? '.');
    return [{ kind: 'recipes', files: file ? [file] : runner.files, folder: place, searchesUp: runner.searchesUp && !file }];
  }
  if (/^(npm-run-all2?|run-[sp])$/.test(name)) {
    const names = args.map((arg) => arg.replace(/ .*/s, ''));
    return scriptsNamed(names, folder, false);
  }
  if (/^(turbo|lerna|nx)$/.test(name)) {
    // Any word may name a script: `test`, `web#test`, `web:test`, `--targets=lint,test`.
    const names = args.flatMap((arg) => arg.split(/[=,#]/)).flatMap((word) => [word, word.slice(word.indexOf(':') + 1)]);
    return scriptsNamed(names, folder, true);
  }
  if (name === 'concurrently') {
    const spelledOut = (arg: string): string => arg.replace(/^(npm|pnpm|yarn|bun):([^\s(]+)(\(!.*?\))?/, '$1 run $2');
    return args.flatMap((arg) => invocationsIn(spelledOut(arg).replaceAll('*', '**'), folder));
  }
  return name === 'eval' || name === 'cross-env-shell' ? invocationsIn(args.join(' '), folder) : [];
}

function invocationsOf({ words: [first, ...args], folder }: SimpleCommand): Invocation[] {
  if (first === undefined) return [];
  const name = posix.basename(first).replace(/@.*/, '');
  const invocations = ofProgram(name, args, folder);
  // A name without a slash is looked up on PATH, except by the likes of `uv run x.py` and `bun x.ts`.
  if (first.includes('/') || /\.sh$/.test(first) || NOT_SHELL.test(first)) {
    invocations.push({ kind: 'file', path: locate(folder, first), folder, mayBeShell: !NOT_SHELL.test(first) });
  }
  const config = TEST_RUNNER.test(name) ? optionValue(args, CONFIG_OPTION) : undefined;
  return config === undefined ? invocations : [...invocations, { kind: 'config', path: locate(folder, config) }];
}

/** `scriptFolder` is the folder of the script's file. */
export function invocationsIn(script: string, folder: string, scriptFolder?: string): Invocation[] {
  try {
    return commandsIn(script, folder, scriptFolder).flatMap(invocationsOf);
  } catch (error) {
    // The parser recovers from bad syntax, but nesting can exhaust the stack.
    if (error instanceof RangeError) return [];
    throw error;
  }
}
