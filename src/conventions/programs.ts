// How the usual programs read their arguments. Each pattern matches a whole word.

function oneOf(words: string): RegExp {
  return new RegExp(`^(${words.replaceAll(' ', '|')})$`);
}

export interface Program {
  name: RegExp;
  /** The options whose value is the next word. */
  valueOptions: RegExp;
  /** The options that stop the program from running its operand, such as `sh -n`. */
  noRunOptions: RegExp;
}

function program(name: string, valueOptions: string = '(?!)', noRunOptions: string = '(?!)'): Program {
  return { name: oneOf(name), valueOptions: oneOf(valueOptions), noRunOptions: oneOf(noRunOptions) };
}

/** Programs that run the rest of the line as a command. */
export const WRAPPERS: readonly Program[] = [
  program('env cross-env nohup exec nice stdbuf setsid corepack bundle pipenv pdm hatch go deno', '-u --unset -C --chdir'),
  program('command', undefined, '-[vV]'),
  program('timeout time sudo', '-[skfoug] --signal --kill-after'),
  program('xvfb-run dotenv', '-[sevf] --server-args'),
  program('npx pnpx bunx', '-[pw] --package --workspace --prefix'),
  program('c8 nyc coverage', '-[rxno] --(reporter|include|exclude|require|source|omit|rcfile)'),
  program('uv uvx poetry', '-[pC] --(with|from|python|extra|group|package|project|directory|env-file)'),
];

export const SHELL: Program = program('(ba|da|k|z)?sh', '[-+][a-z]*[oO]', '-[a-z]*n[a-z]*');

/** Programs that start the file that their first operand names. */
export const INTERPRETERS: readonly Program[] = [
  SHELL,
  program(
    'node tsx ts-node vite-node zx',
    '-[rCP] --(require|import|(experimental-)?loader|conditions|env-file|tsconfig|project|test-reporter|run)',
    '-[cep] --(test|check|eval|print)',
  ),
  program('python[0-9.]* pypy3?', '-[WX]', '-c'),
  program('ruby perl', '-[Ir]', '-[wlnp]*[ceE]'),
  program('php', '-[dc]', '-[lr]'),
  program('elixir lua Rscript pwsh fish', undefined, '-[ecn]'),
];

export const PACKAGE_MANAGER: Program = program(
  'npm pnpm yarn bun',
  '-[CF] --(prefix|dir|cwd|filter|workspace|loglevel|reporter|package|include|exclude|from|jobs|workspace-concurrency)',
);

export const TEST_RUNNER: RegExp = oneOf(
  'jest vitest _?mocha ava tap jasmine playwright cypress c8 nyc py\\.?test tox coverage phpunit pest rspec',
);

/** Task runners, with the files that each looks for and the options that name another file or folder. */
export const TASK_RUNNERS: readonly { name: RegExp; files: string[]; file: RegExp; folder: RegExp; searchesUp: boolean }[] = [
  { name: 'g?make', files: 'GNUmakefile makefile Makefile', file: '-f --file --makefile', folder: '-C --directory' },
  { name: 'just', files: 'justfile Justfile .justfile', file: '-f --justfile', folder: '(?!)' },
  { name: 'task', files: 'Taskfile.yml Taskfile.yaml taskfile.yml taskfile.yaml', file: '-t --taskfile', folder: '-d --dir' },
  { name: 'rake', files: 'Rakefile rakefile Rakefile.rb', file: '-f --rakefile', folder: '-C --directory' },
].map(({ name, files, file, folder }) => ({
  name: oneOf(name),
  files: files.split(' '),
  file: oneOf(file),
  folder: oneOf(folder),
  searchesUp: name !== 'g?make',
}));
