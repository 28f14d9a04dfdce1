// A file name can be any bytes. So names pass between git commands as Latin-1, and are decoded as UTF-8 only for display.
import { salvageText } from '../text/salvage.ts';

/** A path with one character for each byte. */
export type RawPath = string;

/** The fields of a command's -z output. */
export function fieldsOf(output: Buffer): RawPath[] {
  return output.toString('latin1').split('\0').slice(0, -1);
}

/** The standard input for a command's `-z --stdin`. */
export function asInput(paths: Iterable<RawPath>): Buffer {
  return Buffer.from([...paths].map((path) => `${path}\0`).join(''), 'latin1');
}

export function shownPath(path: RawPath): string {
  return Buffer.from(path, 'latin1').toString();
}

export function rawPath(path: string): RawPath {
  return Buffer.from(path).toString('latin1');
}

export function onDisk(directory: string, path: RawPath): Buffer {
  return Buffer.concat([Buffer.from(`${directory}/`), Buffer.from(path, 'latin1')]);
}

export function isWithin(folder: string, path: string): boolean {
  return `${path}/`.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

/** Returns a test for whether a path is one of `paths`, or under one of them. */
export function isAmong(paths: Iterable<string>): (path: string) => boolean {
  const known = new Set(paths);
  return (path) => {
    for (let end = known.size > 0 ? path.length : 0; end > 0; end = path.lastIndexOf('/', end - 1))
      if (known.has(path.slice(0, end))) return true;
    return false;
  };
}

/** The folders above these paths, each with a slash at its end. */
export function foldersOf(paths: Iterable<string>): Set<string> {
  const folders = new Set<string>();
  for (const path of paths)
    for (let end = path.lastIndexOf('/'); end > 0 && !folders.has(path.slice(0, end + 1)); end = path.lastIndexOf('/', end - 1))
      folders.add(path.slice(0, end + 1));
  return folders;
}

const MAX_LISTED = 20;

/** Lists the first few names for a message, and counts the rest. */
export function listSome(paths: string[]): string {
  const rest = paths.length > MAX_LISTED ? ` and ${paths.length - MAX_LISTED} more` : '';
  return salvageText(paths.slice(0, MAX_LISTED).join(', '), 2000) + rest;
}
