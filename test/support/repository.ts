import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A checkout in a world whose HOME has no git identity, as many build machines have none. */
export class Repository {
  #world;

  constructor(world, path) {
    this.#world = world;
    this.path = path;
  }

  /** With one commit, unless `files` is null. */
  static create(world, files = { 'shared.txt': 'one\n' }, name = 'repo') {
    const repository = new Repository(world, world.path(name));
    world.need('git', 'sudo apt-get install git');
    mkdirSync(repository.path, { recursive: true });
    repository.git('init', '-q', '-b', 'main');
    if (files) repository.commit(files);
    return repository;
  }

  git(...args) {
    const settings = ['user.name=Test', 'user.email=test@example.com', 'protocol.file.allow=always', 'core.quotePath=false'];
    const words = [...settings.flatMap((setting) => ['-c', setting]), '-C', this.path, ...args];
    return execFileSync('git', words, { env: this.#world.env, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 26 }).trimEnd();
  }

  write(files) {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(this.path, name)), { recursive: true });
      writeFileSync(join(this.path, name), text);
    }
  }

  read(name) {
    return readFileSync(join(this.path, name), 'utf8');
  }

  commit(files, message = 'a commit') {
    this.write(files);
    this.git('add', '-A');
    this.git('commit', '-qm', message);
    return this.git('rev-parse', 'HEAD');
  }

  /** Whether some ref reaches a commit that has this text in this file. */
  holds(name, text) {
    return this.git('log', '--all', '-m', '--format=%H', `-S${text}`, '--', name) !== '';
  }

  /** Its linked worktrees, then its branches. */
  inventory() {
    const worktrees = [...this.git('worktree', 'list', '--porcelain').matchAll(/^worktree (.*)/gm)]
      .slice(1)
      .map(([, path]) => path);
    return [...worktrees, ...this.git('for-each-ref', '--format=%(refname:short)', 'refs/heads').split('\n')];
  }

  /** Starts a stand-in in a worktree of this checkout. Its `tree` is that worktree. */
  async staff(coordinator, name, ...flags) {
    const cwd = flags.includes('--cwd') ? [] : ['--cwd', this.path];
    const worker = await this.#world.start(coordinator, name, ...cwd, '--worktree', ...flags);
    const { worktree } = await coordinator.call('dispatch_show', { dispatch: worker.dispatch });
    return Object.assign(worker, { worktree, tree: new Repository(this.#world, worktree.path) });
  }
}

/** A coordinator, a checkout, and a worker `api` in a worktree of it. */
export async function worktreeScene(world, files = undefined, ...flags) {
  const repo = Repository.create(world, files);
  const [coordinator] = await world.team();
  return { repo, coordinator, api: await repo.staff(coordinator, 'api', ...flags) };
}

export const pathsIn = ({ changes }) => changes.files.map(({ path }) => path);

/** Closes every worker, reads the events and prunes the run. */
export async function pruneAll(coordinator) {
  await coordinator.saidso('close', '--all', '--force');
  await coordinator.plain('wait', '--timeout', '0');
  return coordinator.saidso('prune', '--older-than', '0');
}

/** Runs a shell line as a worker, in its directory, and expects it to succeed. */
export async function sh(worker, line) {
  const identity = 'export GIT_AUTHOR_NAME=w GIT_AUTHOR_EMAIL=w@localhost GIT_COMMITTER_NAME=w GIT_COMMITTER_EMAIL=w@localhost';
  const { status, stdout, stderr } = await worker.run(['sh', '-c', `${identity}; ${line}`]);
  if (status !== 0) throw new Error(`${line}: ${stdout}${stderr}`);
  return stdout;
}

/** Reports success, and returns the paths of the change. */
export async function changed(worker, ...flags) {
  return pathsIn((await worker.saidso('done', ...flags)).dispatch);
}

/** Reports success, and returns the error that it must get. */
export const bounced = (worker, ...flags) => worker.refused('check_failed', 'done', ...flags);

/** Whether the git under test is at least of this version, such as 2.54. */
export function hasGit(repository, version) {
  return /[\d.]+/.exec(repository.git('version'))[0].localeCompare(version, 'en', { numeric: true }) >= 0;
}
