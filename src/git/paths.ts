// A file's name is any bytes. So names go from one git command to the next as Latin-1, and become text only to be shown.
import { salvageText } from '../text/salvage.ts';

export type RawPath = string;

/** The fields of a command's -z output. */
export function fieldsOf(output: Buffer): RawPath[] {
  return output.toString('latin1').split('\0').slice(0, -1);
}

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

/** Tells whether a path is one of these, or under one. */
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

const NAMED = 20;

/** Lists the first few names for a message, and counts the rest. */
export function nameSome(paths: string[]): string {
  const rest = paths.length > NAMED ? ` and ${paths.length - NAMED} more` : '';
  return salvageText(paths.slice(0, NAMED).join(', '), 2000) + rest;
}
