// Says which of a worker's edits are live, from the text of its files alone. It knows nothing of commits, and nothing of saidso.
// Every line says who wrote it, and a file's name says who may touch it:
//   shared/   both edit lines, each its own. The user adds these files, and the worker may rename one into moved/
//   user/     only the user edits, adds and deletes
//   others    only the worker does

export type Files = Record<string, { lines: string[]; isExecutable: boolean }>;

const PADDING = 3;
const SLOTS = 6;

/** The lines that can be edited are too far apart to clash, or to be each other's context in a patch. */
const slots = Array.from({ length: SLOTS }, (_, slot) => (slot + 1) * (PADDING + 1));
export const USER_LINES = slots.filter((_, slot) => slot % 2 === 0);
export const WORKER_LINES = slots.filter((_, slot) => slot % 2 === 1);

/** Its first line is its path, by which it is known after a rename. */
export function newFile(path: string): Files[string] {
  const lines = Array.from({ length: (SLOTS + 1) * (PADDING + 1) }, (_, at) => (at === 0 ? path : `${path} line ${at}`));
  return { lines, isExecutable: false };
}

export const isShared = (path: string) => /^(shared|moved)\//.test(path);
export const isWorkers = (path: string) => !isShared(path) && !path.startsWith('user/');

export interface Edits {
  /** All the files that only the worker touches, changed or not. */
  own: Files;
  /** By the user's name for the file. A file with no `path` is deleted. */
  shared: Record<string, { path?: string; isExecutable?: boolean; lines: Record<number, string> }>;
}

export function liveEdits(files: Files): Edits {
  const edits: Edits = { own: {}, shared: {} };
  for (const [path, file] of Object.entries(files)) {
    if (isWorkers(path)) edits.own[path] = file;
    if (!isShared(path)) continue;
    const [[name], { isExecutable }] = [file.lines, file];
    const written = [...file.lines.entries()].filter(([, line]) => line.startsWith('worker '));
    if (written.length > 0 || isExecutable || path !== name)
      edits.shared[name] = { path, isExecutable, lines: Object.fromEntries(written) };
  }
  return edits;
}

/** Some version of the user's files, with the worker's edits and no others. */
export function withEdits(users: Files, { own, shared }: Edits): Files {
  const files = { ...Object.fromEntries(Object.entries(users).filter(([path]) => !isWorkers(path))), ...own };
  for (const [name, { path, isExecutable = false, lines }] of Object.entries(shared)) {
    const before = users[name]?.lines ?? [`the user's files lack ${name}`];
    delete files[name];
    if (path) files[path] = { lines: before.map((line, at) => lines[at] ?? line), isExecutable };
  }
  return files;
}
