// Runs one sequence, calls src/git as the daemon does, and compares what it finds with the model.

import { deepStrictEqual as same } from 'node:assert';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { currentRef } from '../../../src/git/branch.ts';
import { findCheckout, historyOf } from '../../../src/git/checkout.ts';
import { commitTree } from '../../../src/git/commits.ts';
import { patchOf } from '../../../src/git/differences.ts';
import { fastForward } from '../../../src/git/fast-forward.ts';
import { saveIgnored } from '../../../src/git/ignored.ts';
import { applyChange } from '../../../src/git/merge.ts';
import { keepWorktree } from '../../../src/git/preserve.ts';
import { baseRefFor } from '../../../src/git/refs.ts';
import { snapshotOfKept, takeSnapshot } from '../../../src/git/snapshot.ts';
import { userBranches } from '../../../src/git/trail.ts';
import { addWorktree, addWorktreeAgain, deleteWorktree, fillWorktree, moveBranch } from '../../../src/git/worktree.ts';
import { liveEdits, newFile, withEdits } from './model.ts';
import { randomFrom, Scene } from './scene.ts';
import { deleteCopies, overrule, STEPS, userCommits } from './steps.ts';

const BRANCH = 'saidso/worker-00000000';
const FIRST_FILES = ['shared/a', 'shared/b', 'shared/c', 'user/a', 'user/b', 'own/a', 'own/b'];
const CHOICES = [...Object.entries(STEPS).flatMap(([name, [weight]]) => Array(weight).fill(name)), 'make again'];

/** `given` names the steps. Each step has a seed of its own, so that one can be left out while a failure is studied. */
export function sequenceFor(seed, given?: string[]) {
  const { below, pick } = randomFrom(seed);
  const names = given ?? Array.from({ length: 4 + below(24) }, () => pick(CHOICES));
  return ['begin', ...names, 'end'].map((name) => [name, below(2 ** 31)]);
}

async function begin(scene, random) {
  const { user, worker, env, directory } = scene;
  user.write('.gitignore', { lines: ['*.log'] });
  for (const path of FIRST_FILES) user.write(path, newFile(path));
  for (let left = 3; left > 0; left--) userCommits(scene, random);
  const checkoutAt = ({ path }) => findCheckout({ directory: path, env, scratch: join(directory, 'scratch') });
  const [origin, base] = [await checkoutAt(user), user.head()];
  const lineage = { origin, base, branches: await userBranches(origin) };
  await addWorktree(origin, worker.path, BRANCH, base);
  user.git(['update-ref', baseRefFor('worker'), base]);
  const worktree = await checkoutAt(worker);
  await fillWorktree(worktree, { head: base, files: base });
  return { lineage, worktree, trail: [] };
}

/** Compares only the lines that differ from a new file's, to keep a failure short. */
function sameFiles(actual, expected, what) {
  const brief = (files) =>
    Object.entries(files)
      .map(([path, { lines, isExecutable }]) => {
        const plain = newFile(lines[0]).lines;
        const edited = lines.flatMap((line, at) => (line === plain[at] ? [] : `${at}: ${line}`));
        return [path, isExecutable ? '755' : '644', `${lines.length} lines of ${lines[0]}`, ...edited].join(', ');
      })
      .sort();
  const [has, wants] = [brief(actual), brief(expected)];
  const only = (sign, these, others) => these.filter((each) => !others.includes(each)).map((each) => `${sign} ${each}`);
  const wrong = [...only('expected', wants, has), ...only('     got', has, wants)];
  if (wrong.length > 0) throw new Error([`These are wrong in ${what}:`, ...wrong].join('\n'));
}

function checkChange({ user, userCommits }, { base, tree, flaw }, edits, what) {
  same(flaw, undefined);
  const before = user.filesIn(base);
  same(liveEdits(before), liveEdits(user.filesIn(userCommits[0])));
  sameFiles(user.filesIn(tree), withEdits(before, edits), what);
}

/** Removes the worktree, and has git delete all that no ref holds. */
async function remove(scene, task, edits) {
  const [{ user, worker }, { lineage, worktree }] = [scene, task];
  const [files, ignored, salvage] = [worker.files(), worker.ignoredFiles(), scene.unique('../salvage-')];
  const saved = await keepWorktree(worktree, BRANCH, lineage, task.trail, { message: 'kept', isPruned: false });
  await saveIgnored(worktree, saved.salvage, join(user.path, salvage));
  await deleteWorktree(worktree);
  await moveBranch(historyOf(worktree), BRANCH, saved.files);
  task.trail = JSON.parse(JSON.stringify(saved.trail));
  worker.note('its worktree is removed');
  // The stash is a list only in its reflog, and belongs to the repository. It is dropped, so that it holds no commit.
  user.tries('stash', 'clear');
  user.tries('reflog', 'expire', '--expire=now', '--all');
  user.tries('gc', '--prune=now');
  const reachable = user.git(['rev-list', '--glob=refs/saidso', BRANCH]);
  same(
    scene.workerCommits.filter((commit) => !reachable.includes(commit)),
    [],
  );
  sameFiles(user.filesIn(user.git(['rev-parse', BRANCH])[0]), files, "the worker's branch");
  for (const [path, file] of Object.entries(ignored)) same(user.read(join(salvage, path)), file);
  checkChange(scene, await snapshotOfKept(lineage, task.trail, saved), edits, 'the change from what was kept');
  return { saved, files };
}

async function makeAgain(scene, task, edits) {
  const { lineage, worktree } = task;
  checkChange(scene, await takeSnapshot(worktree, lineage, task.trail), edits, 'the change');
  const { saved, files } = await remove(scene, task, edits);
  await addWorktreeAgain(lineage.origin, scene.worker.path, BRANCH, saved);
  await fillWorktree(worktree, saved);
  scene.worker.note('its worktree is made again');
  sameFiles(scene.worker.files(), files, 'the worktree that was made again');
  const snapshot = await takeSnapshot(worktree, lineage, task.trail);
  checkChange(scene, snapshot, edits, 'the change from the worktree that was made again');
  return snapshot;
}

async function merge({ user }, { lineage: { origin } }, { base, tree, head }, edits) {
  const [before, files] = [user.head(), user.files()];
  const commit = await commitTree(origin, tree, [base], 'the candidate');
  const patch = await patchOf(historyOf(origin), base, tree, {});
  if (patch.length > 0) user.git(['apply', '--cached'], patch);
  const [patched] = user.git(['write-tree']);
  user.git(['reset', '-q']);
  const merged = await applyChange(origin, before, commit, [[{ base, commit, head, firstAttempt: 'first' }]]);
  same(merged.clashes, undefined);
  const to = await commitTree(origin, merged.tree, [before], 'the work');
  same(await fastForward(origin, { ref: await currentRef(origin), from: before, to }), undefined);
  sameFiles(user.files(), withEdits(files, edits), "the user's files after the merge");
  sameFiles(user.filesIn(patched), user.filesIn(user.head()), "the user's files with the patch applied");
  same(user.git(['rev-list', '--parents', `${before}..HEAD`]), [`${to} ${before}`]);
}

async function end(scene, task, random) {
  const undone = random.oneIn(2) ? overrule(scene, random) : {};
  const { own, shared } = liveEdits(scene.worker.files());
  const edits = { own, shared: { ...shared, ...undone } };
  await merge(scene, task, await makeAgain(scene, task, edits), edits);
}

/** A failure carries the record of what was done. */
export async function runSequence([[, firstSeed], ...steps]) {
  const scene = new Scene(realpathSync(mkdtempSync(join(tmpdir(), 'saidso-change-'))));
  try {
    const task = await begin(scene, randomFrom(firstSeed));
    for (const [name, seed] of steps) {
      const random = randomFrom(seed);
      if (name === 'end') await end(scene, task, random);
      else if (name === 'make again') await makeAgain(scene, task, liveEdits(scene.worker.files()));
      else {
        STEPS[name][1](scene, random);
        deleteCopies(scene);
      }
    }
  } catch (cause) {
    throw new Error([...scene.log.slice(FIRST_FILES.length + 1), '', cause.message].join('\n'), { cause });
  } finally {
    rmSync(scene.directory, { recursive: true });
  }
}
