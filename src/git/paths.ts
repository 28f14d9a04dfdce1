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

export function onDisk(directory: string, path: RawPath): Buffer {
  return Buffer.concat([Buffer.from(`${directory}/`), Buffer.from(path, 'latin1')]);
}

export function isWithin(folder: string, path: string): boolean {
  return `${path}/`.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

const NAMED = 20;

/** Lists the first few names for a message, and counts the rest. */
export function nameSome(paths: string[]): string {
  const rest = paths.length > NAMED ? ` and ${paths.length - NAMED} more` : '';
  return salvageText(paths.slice(0, NAMED).join(', '), 3000) + rest;
}
