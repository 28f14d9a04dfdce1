// Reads a plan file, and the files that it names.

import { closeSync, constants, openSync, readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf, SaidsoError, systemCode } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { expandTilde } from '../home/paths.ts';
import { mebibytes } from '../text/bytes.ts';
import { decodeText } from '../text/decode.ts';
import { parseJson } from '../text/json.ts';
import { SPLIT_THE_PLAN } from './errors.ts';
import { nameOf, type PlanSource } from './plan.ts';

/** Where relative paths start, and what `~` stands for. */
export interface Origin {
  folder: string;
  home: string | undefined;
}

function tooLong(name: string, maxBytes: number, next: string): SaidsoError {
  return new SaidsoError('limit_exceeded', `${name} is longer than ${mebibytes(maxBytes)}.`, next);
}

/** Undefined for a file of more than `maxBytes`. */
function readFile(path: string, maxBytes: number): string | undefined {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) {
      const message = `${path} is ${stats.isDirectory() ? 'a folder' : 'a pipe, a socket or a device'}, and not a file.`;
      throw new SaidsoError('invalid_params', message, 'Give the path of a regular file.');
    }
    if (stats.size > maxBytes) return undefined;
    // The file may have been replaced by a pipe since the stat, and a blocking open of a pipe would hang.
    const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const bytes = readFileSync(descriptor);
    closeSync(descriptor);
    return decodeText(bytes, path);
  } catch (error) {
    if (error instanceof SaidsoError) throw error;
    if (['ENOENT', 'ENOTDIR'].includes(systemCode(error))) {
      throw new SaidsoError(
        'not_found',
        `There is no file ${path}.`,
        "Check the path. Those in a plan start at the plan's folder.",
      );
    }
    throw new SaidsoError('invalid_params', `${path} cannot be read: ${messageOf(error)}.`, 'Check its path and permissions.');
  }
}

export function planTextOf(source: PlanSource): string {
  const text = 'file' in source ? readFile(source.file, LIMITS.planFileBytes) : source.text.replace(/^\ufeff/, '');
  if (text !== undefined && Buffer.byteLength(text) <= LIMITS.planFileBytes) return text;
  throw tooLong(nameOf(source), LIMITS.planFileBytes, `${SPLIT_THE_PLAN} Or move long texts out, with task-file.`);
}

export function pathFrom({ folder, home }: Origin, path: string): string {
  return resolve(folder, expandTilde(path, { HOME: home }));
}

function readText(path: string): string {
  // UTF-16 takes up to twice the bytes, plus two for the byte-order mark.
  const text = readFile(path, 2 * LIMITS.textBytes + 2);
  if (text !== undefined && Buffer.byteLength(text) <= LIMITS.textBytes) return text;
  throw tooLong(path, LIMITS.textBytes, 'Shorten it. A task can name a longer file for its worker to read.');
}

/** Reads each file once, however many tasks name it. */
function cached<Content>(read: (path: string) => Content): (path: string, line: number) => Content {
  const contents = new Map<string, Content>();
  return (path, line) => {
    try {
      if (!contents.has(path)) contents.set(path, read(path));
      return contents.get(path) as Content;
    } catch (error) {
      throw error instanceof SaidsoError ? error.reworded(error.message, { line }) : error;
    }
  };
}

export const textIn = cached(readText);
export const jsonIn = cached((path) => parseJson(readText(path), path));
