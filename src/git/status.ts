// What `git status` sees in a checkout. It is told not to look into submodules, where git would run under their configuration.

import { fieldsOf, type RawPath } from './paths.ts';
import { type GitPlace, gitFailure, tryGit } from './run.ts';

export interface Edit {
  path: RawPath;
  /** The modes in the index and on disk. A mode is all zeros if the file is absent there. */
  stagedMode: string;
  mode: string;
}

/** A folder's name ends in a slash. Among the untracked paths only another repository is a folder. */
export interface Status {
  /** The tracked files that differ from the index. */
  edits: Edit[];
  unmerged: RawPath[];
  untracked: RawPath[];
  /** Only the topmost ignored paths. */
  ignored: RawPath[];
}

const FLAGS = ['--porcelain=v2', '-z', '--no-renames', '--ignore-submodules=dirty'];

export async function statusOf(place: GitPlace, { isTrackedOnly = false } = {}): Promise<Status> {
  const others = isTrackedOnly ? ['--untracked-files=no'] : ['--untracked-files=all', '--ignored=matching'];
  const { status, stdout, stderr } = await tryGit(place, ['status', ...FLAGS, ...others]);
  // git only warns of a folder that it cannot read, and would leave its files out.
  if (status !== 0 || /Permission denied/.test(stderr.replace(/^.*unable to access.*$/gm, '')))
    throw gitFailure('status', stderr);
  const found: Status = { edits: [], unmerged: [], untracked: [], ignored: [] };
  for (const line of fieldsOf(stdout)) {
    const words = line.split(' ');
    const pathAt = (at: number): RawPath => words.slice(at).join(' ');
    const [kind, states = '', , , stagedMode = '', mode = ''] = words;
    if (kind === '1' && states[1] !== '.') found.edits.push({ path: pathAt(8), stagedMode, mode });
    else if (kind === 'u') found.unmerged.push(pathAt(10));
    else if (kind === '?') found.untracked.push(pathAt(1));
    else if (kind === '!') found.ignored.push(pathAt(1));
  }
  return found;
}
