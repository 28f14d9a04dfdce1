// A user's checkout, a worker's worktree and a remote, all real, with a record of what was done to them.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Files } from './model.ts';

export function randomFrom(seed: number) {
  let state = seed;
  const below = (bound: number): number => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    return Math.floor(((Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97) >>> 0) / 2 ** 32) * bound);
  };
  return { below, oneIn: (odds: number) => below(odds) === 0, pick: <T>(items: T[]): T => items[below(items.length)] };
}

class Person {
  #scene;
  #trees = new Map();

  constructor(scene, name) {
    this.#scene = scene;
    this.name = name;
    this.path = join(scene.directory, name);
  }

  /** Dates come from the scene, so that a seed gives the same commits each time. */
  #spawn(args, input = '') {
    const date = `${1_700_000_000 + this.#scene.log.length} +0000`;
    const env = { ...this.#scene.env, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date, GIT_EDITOR: 'true' };
    return spawnSync('git', args, { cwd: this.path, env, input, encoding: 'utf8' });
  }

  note(what) {
    this.#scene.log.push(`${this.name}: ${what}`);
  }

  /** A step of the sequence, which git may refuse. Returns whether it worked. */
  tries(...args) {
    const worked = this.#spawn(args).status === 0;
    this.note(`git ${args.join(' ')}${worked ? '' : '    # failed'}`);
    return worked;
  }

  /** The lines of a command that must work, and is no step of the sequence. */
  git(args, input = '') {
    const { status, stdout, stderr } = this.#spawn(args, input);
    if (status !== 0) throw new Error(`git ${args.join(' ')}: ${stderr}`);
    return stdout.split('\n').filter(Boolean);
  }

  head() {
    return this.git(['rev-parse', 'HEAD'])[0];
  }

  has(path) {
    return existsSync(join(this.path, path));
  }

  read(path) {
    const file = join(this.path, path);
    return { lines: readFileSync(file, 'utf8').trimEnd().split('\n'), isExecutable: (statSync(file).mode & 0o100) !== 0 };
  }

  write(path, { lines, isExecutable }, what = `write ${path}`) {
    const file = join(this.path, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `${lines.join('\n')}\n`);
    chmodSync(file, isExecutable ? 0o755 : 0o644);
    this.note(what);
  }

  edit(path, at, text = this.#scene.unique(`${this.name} `)) {
    const file = this.read(path);
    this.write(path, { ...file, lines: file.lines.with(at, text) }, `line ${at} of ${path} becomes "${text}"`);
  }

  delete(path) {
    rmSync(join(this.path, path));
    this.note(`rm ${path}`);
  }

  #list(...flags): Files {
    const paths = this.git(['ls-files', '--others', '--exclude-standard', ...flags]);
    return Object.fromEntries(paths.filter((path) => this.has(path)).map((path) => [path, this.read(path)]));
  }

  /** What is on the disk, but for ignored files. */
  files() {
    return this.#list('--cached');
  }

  ignoredFiles() {
    return this.#list('--ignored');
  }

  /** `tree` is the id of a tree or a commit. */
  filesIn(tree): Files {
    if (this.#trees.has(tree)) return this.#trees.get(tree);
    const files = {};
    for (const entry of this.git(['ls-tree', '-r', tree]))
      files[entry.split('\t')[1]] = { lines: [], isExecutable: entry.startsWith('100755') };
    for (const found of this.git(['grep', '-z', '-e', '', tree])) {
      const [path, line] = found.slice(tree.length + 1).split('\0');
      files[path].lines.push(line);
    }
    this.#trees.set(tree, files);
    return files;
  }
}

export class Scene {
  log: string[] = [];
  /** Every commit that the user's branch has been at. */
  userCommits: string[] = [];
  workerCommits: string[] = [];
  /** Whether git's records leave open which of the user's commits the worker's files come from. */
  isInDoubt = false;
  hasUserAmended = false;
  #names = 0;

  constructor(directory) {
    this.directory = directory;
    this.env = {
      HOME: directory,
      PATH: [process.env.SAIDSO_GIT_BIN ?? [], '/usr/local/bin', '/usr/bin', '/bin'].flat().join(':'),
    };
    this.user = new Person(this, 'user');
    this.worker = new Person(this, 'worker');
    writeFileSync(join(directory, '.gitconfig'), '[user]\nname = Test\nemail = test@example.com\n[gc]\nauto = 0\n');
    mkdirSync(this.user.path);
    this.user.git(['init', '-q', '--template=', '-b', 'main']);
    this.user.git(['init', '-q', '--template=', '--bare', '../remote']);
    this.user.git(['remote', 'add', 'origin', join(directory, 'remote')]);
  }

  unique(prefix) {
    return `${prefix}${++this.#names}`;
  }
}
