// A repository with a check, and a coordinator whose commands run in it.
import { chmodSync, existsSync } from 'node:fs';
import { planFile, read, script } from './plans.ts';
import { Repository } from './repository.ts';

export const CHECK = 'sh test.sh';
export const LIBRARY = {
  'spare.sh': 'spare() { true; }\n',
  'list.txt': 'start\n',
  'test/first.sh': 'true\n',
  'test.sh': 'for file in test/*.sh; do sh "$file" || { echo "FAIL $file"; exit 1; }; done\n',
};

/** A task whose worker runs a shell line, and reports. */
export const does = (line, more = {}) => script(`${line}; saidso done`, more);
export const writes = (name, more = {}) => does(`echo ${name} > ${name}`, { task: `Write ${name}`, ...more });

/** Each passes alone. Together, CALLS uses a function that DROPS has removed, unless it began after that. */
export const DROPS = 'rm spare.sh';
export const CALLS = `if [ -e spare.sh ]; then echo '. ./spare.sh; spare'; else echo true; fi > test/calls.sh`;

/** Adds a line to a file, or after a send-back keeps both sides of the clash. */
export const appends = (line, file = 'list.txt') =>
  `if grep -q '^<<<<<<<' ${file}; then sed -i '/^[<=>]\\{7\\}/d' ${file}; else echo ${line} >> ${file}; fi`;

export async function landingScene(world, files = LIBRARY) {
  const repo = Repository.create(world, files);
  const [coordinator] = await world.team();
  const here = { cwd: repo.path };
  const scene = {
    repo,
    coordinator,
    ok: (...words) => coordinator.saidso(...words, here),
    exits: (status, ...words) => coordinator.exits(status, ...words, here),
    refused: (code, ...words) => coordinator.refused(code, ...words, here),
    plain: (...words) => coordinator.plain(...words, here),
    file: (tasks, { defaults, ...run } = {}) =>
      planFile(world, { ...run, defaults: { worktree: true, cwd: repo.path, ...defaults }, tasks }),
    give: (tasks, more) => scene.ok('plan', scene.file(tasks, more)),
    /** By name, once nothing can still end. */
    async results(status = 0) {
      return Object.fromEntries((await scene.exits(status, 'results', '--wait')).results.map((each) => [each.name, each]));
    },
    plan: (tasks, more, status) => scene.give(tasks, more).then(() => scene.results(status)),
    head: (ref = 'HEAD') => repo.git('rev-parse', ref),
    /** Oldest first, without the repository's first commit. */
    subjects: (ref = 'HEAD') => repo.git('log', '--reverse', '--format=%s', ref).split('\n').slice(1),
    trailers: (key, ref = 'HEAD') =>
      repo.git('log', '-1', `--format=%(trailers:key=${key},valueonly)`, ref).split('\n').filter(Boolean),
    /** The lines of a file in the world's folder. */
    lines: (name) => (existsSync(world.path(name)) ? read(world, name).split('\n').slice(0, -1) : []),
    /** Shell that adds a line to such a file. */
    notes: (name, line = '') => `echo ${line} >> ${world.path(name)}`,
    hook(path, body) {
      repo.write({ [path]: `#!/bin/sh\n${body}\n` });
      chmodSync(`${repo.path}/${path}`, 0o755);
    },
  };
  return scene;
}
