// What a worker and its user do. A step that git refuses, or that clashes and is aborted, stays in the sequence.
import { isShared, isWorkers, newFile, USER_LINES, WORKER_LINES } from './model.ts';

const pathsOf = (person, isWanted) => Object.keys(person.files()).filter(isWanted);
const isEditable = (path) => path !== '.gitignore' && !path.startsWith('user/');
const isOwn = (path) => isEditable(path) && isWorkers(path);

/** An amend may take back an edit or a file of the user's own, but no shared file, which the worker may have edited by then. */
export function userCommits(scene, { pick, below, oneIn }, ...flags) {
  const { user } = scene;
  if (flags.includes('--amend') && oneIn(2)) {
    const taken = pick(user.git(['diff', '--name-only', '--no-renames', '--diff-filter=MD', 'HEAD~', 'HEAD']));
    if (taken) user.tries('checkout', 'HEAD~', '--', taken);
  }
  for (let left = 1 + below(2); left > 0; left--) {
    const paths = pathsOf(user, (path) => !isWorkers(path));
    const [kind, own] = [below(6), pick(paths.filter((path) => !isShared(path)))];
    const added = scene.unique(pick(['shared/', 'user/']));
    if (kind === 0) user.write(added, newFile(added));
    else if (kind === 1 && own) user.delete(own);
    else user.edit(pick(paths), pick(USER_LINES));
  }
  user.git(['add', '-A']);
  user.tries('commit', '--allow-empty', ...flags, '-m', scene.unique('user-'));
  scene.userCommits.push(user.head());
  user.note(`is at ${scene.userCommits.at(-1).slice(0, 8)}`);
}

function commit(scene, ...flags) {
  if (!scene.worker.tries('commit', ...flags, '-m', scene.unique('worker-'))) return;
  scene.workerCommits.push(scene.worker.head());
  scene.worker.note(`is at ${scene.workerCommits.at(-1).slice(0, 8)}`);
}

function commitAll(scene) {
  scene.worker.tries('add', '-A');
  commit(scene);
}

function takeIn(scene, verb, ...flags) {
  const { worker } = scene;
  commitAll(scene);
  if (!worker.tries(verb, ...flags, 'main')) return worker.tries(verb, '--abort');
  const made = worker.git(['log', '--format=%H', '--grep=^worker-', '--grep=^Merge', 'main..HEAD']);
  scene.workerCommits.push(...made);
  // A rebase copies the commits that the user has since amended.
  scene.isInDoubt ||= verb === 'rebase' && scene.hasUserAmended;
}

/** The user's newer tip, an older commit of the user's, or one of the worker's. */
function somewhere(scene, { pick }) {
  const [users, own] = [pick(scene.userCommits), pick(scene.workerCommits) ?? 'HEAD'];
  return pick(['main', 'main', 'HEAD~', users.slice(0, 8), own.slice(0, 8)]);
}

function reset(mode) {
  return (scene, random) => {
    const target = random.oneIn(6) ? 'HEAD' : somewhere(scene, random);
    if (scene.worker.tries('reset', mode, target)) scene.isInDoubt ||= target !== 'HEAD';
  };
}

function onFile(isWanted, act) {
  return (scene, random) => {
    const path = random.pick(pathsOf(scene.worker, isWanted));
    if (path) act(scene, path, random);
  };
}

/**
 * In doubt the worker stages the user's files all together. If it kept one that had stayed behind and discarded the rest, that
 * would look exactly like `reset --hard` followed by undoing the user's lines in that file on purpose.
 */
function stage({ worker, isInDoubt }, path, { oneIn }) {
  worker.tries('add', oneIn(2) || (isInDoubt && !isWorkers(path)) ? '-A' : path);
}

/** Each step, after how often it is chosen. */
export const STEPS = {
  edit: [8, onFile(isEditable, ({ worker }, path, { pick }) => worker.edit(path, pick(WORKER_LINES)))],
  add: [
    2,
    (scene, { pick }) => {
      const path = scene.unique(pick(['new-', 'own/', 'deep/er/']));
      scene.worker.write(path, newFile(path));
    },
  ],
  delete: [1, onFile(isOwn, ({ worker }, path) => worker.delete(path))],
  rename: [2, onFile(isEditable, (scene, path) => rename(scene, path))],
  chmod: [
    1,
    onFile(isEditable, ({ worker }, path) => {
      const file = worker.read(path);
      worker.write(path, { ...file, isExecutable: !file.isExecutable }, `chmod ${file.isExecutable ? '-' : '+'}x ${path}`);
    }),
  ],
  ignore: [
    1,
    (scene, { oneIn }) => {
      const [{ worker }, path] = [scene, scene.unique('out-')];
      if (oneIn(2)) return worker.write(`logs/${path}.log`, newFile(path));
      const patterns = worker.read('.gitignore');
      worker.write('.gitignore', { ...patterns, lines: [...patterns.lines, path] });
      worker.write(path, newFile(path));
    },
  ],
  'add -f': [
    1,
    (scene) => {
      const path = `${scene.unique('forced-')}.log`;
      scene.worker.write(path, newFile(path));
      scene.worker.tries('add', '-f', path);
    },
  ],
  stage: [2, onFile((path) => !path.startsWith('moved/'), stage)],
  commit: [4, (scene, { oneIn }) => (oneIn(3) ? commit(scene) : commitAll(scene))],
  amend: [
    2,
    (scene, { oneIn }) => {
      if (!oneIn(3)) scene.worker.tries('add', '-A');
      commit(scene, '--amend');
    },
  ],
  rebase: [3, (scene, { pick }) => takeIn(scene, 'rebase', pick(['--merge', '--merge', '--apply']))],
  merge: [3, (scene, { pick }) => takeIn(scene, 'merge', pick(['--ff', '--no-ff']))],
  'reset --soft': [1, reset('--soft')],
  'reset --mixed': [1, reset('--mixed')],
  'reset --hard': [1, reset('--hard')],
  stash: [1, ({ worker }) => worker.tries('stash', '--include-untracked')],
  pop: [
    2,
    ({ worker }) => {
      if (worker.git(['stash', 'list']).length === 0 || worker.tries('stash', 'pop')) return;
      worker.tries('reset', '--hard');
      worker.tries('stash', 'drop');
    },
  ],
  branch: [
    2,
    (scene, random) =>
      scene.worker.tries('checkout', '-b', scene.unique('topic-'), random.oneIn(3) ? 'HEAD' : somewhere(scene, random)),
  ],
  detach: [1, (scene, random) => scene.worker.tries('checkout', '--detach', random.oneIn(2) ? 'HEAD' : somewhere(scene, random))],
  push: [1, (scene) => scene.worker.tries('push', 'origin', `HEAD:refs/heads/${scene.unique('pushed-')}`)],
  'user commits': [8, userCommits],
  'user amends': [
    2,
    (scene, random) => {
      userCommits(scene, random, '--amend');
      scene.hasUserAmended = true;
    },
  ],
};

function rename(scene, path) {
  const folder = isShared(path) ? 'moved' : 'own';
  const [file, to] = [scene.worker.read(path), scene.unique(`${folder}/`)];
  scene.worker.write(to, file, `cp ${path} ${to}`);
  scene.worker.delete(path);
  scene.worker.tries('add', '-A');
}

/** A reset can bring a renamed file back beside its new name. The worker deletes the copy, in which the user's lines would be its own. */
export function deleteCopies({ worker }) {
  const copies = () => {
    const shared = Object.entries(worker.files()).filter(([path]) => isShared(path));
    return shared.filter(([path, { lines }]) => shared.some(([other, file]) => other > path && file.lines[0] === lines[0]));
  };
  if (!worker.has('moved') || copies().length === 0) return;
  worker.tries('clean', '-f', 'moved');
  for (const [path] of copies()) worker.delete(path);
}

/**
 * The worker undoes, on purpose, something that the user did: it deletes the user's file, or restores a line's first text.
 * Returns the edit, which the files cannot show.
 *
 * The sequences leave this edit out when the scene is in doubt. git does not record whether the files followed a
 * reset, so a file that was put back cannot be told from one that stayed behind, and by design it is no part of the change.
 */
export function overrule({ user, worker, isInDoubt }, { pick, oneIn }) {
  const [theirs, files] = [user.files(), worker.files()];
  const isCurrent = (path) => path.startsWith('shared/') && String(theirs[path]?.lines) === String(files[path].lines);
  const path = pick(Object.keys(files).filter(isCurrent));
  if (isInDoubt || !path) return {};
  const at = USER_LINES.find((each) => files[path].lines[each].startsWith('user '));
  if (!at || oneIn(3)) {
    worker.delete(path);
    return { [path]: { lines: {} } };
  }
  const text = newFile(path).lines[at];
  worker.edit(path, at, text);
  return { [path]: { path, isExecutable: files[path].isExecutable, lines: { [at]: text } } };
}
