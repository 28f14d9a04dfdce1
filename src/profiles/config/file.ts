// Reads and writes an agent's configuration file, keeping its encoding, its mode, and any symlink to it.

import { accessSync, constants, lstatSync, readFileSync, readlinkSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { messageOf, SaidsoError, systemCode } from '../../../protocol/errors.ts';
import { replaceFile } from '../../home/files.ts';
import { decodeText } from '../../text/decode.ts';

export interface ConfigText {
  text: string;
  /** The byte-order mark, in hex. */
  mark: string;
}

export function fileFailure(path: string, doing: string, error: unknown): SaidsoError {
  const code = ['EACCES', 'EPERM'].includes(systemCode(error)) ? 'denied' : 'storage_failed';
  return new SaidsoError(code, `${path} cannot be ${doing}: ${messageOf(error)}.`, 'Fix that, then run the command again.');
}

export function readConfig(path: string): ConfigText | undefined {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    if (systemCode(error) === 'ENOENT') return undefined;
    throw fileFailure(path, 'read', error);
  }
  return { text: decodeText(bytes, path), mark: /^(efbbbf|fffe|feff)?/.exec(bytes.toString('hex', 0, 3))?.[0] ?? '' };
}

/** The file that a write to `path` would reach. Follows symlinks, even to a target that does not exist yet. */
export function targetOf(path: string): string {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return path;
  return targetOf(resolve(realpathSync.native(dirname(path)), readlinkSync(path)));
}

function encode({ text, mark }: ConfigText): Buffer {
  const body = Buffer.from(text, mark.length === 4 ? 'utf16le' : 'utf8');
  return Buffer.concat([Buffer.from(mark, 'hex'), mark === 'feff' ? body.swap16() : body]);
}

/** Writes atomically where possible, so that a running agent never reads half a file. */
export function writeConfig(path: string, config: ConfigText): void {
  const target = targetOf(path);
  try {
    const stats = statSync(target, { throwIfNoEntry: false });
    if (stats) accessSync(target, constants.W_OK);
    // Write in place if a rename would break the file's hard links or change its owner.
    if (stats && (stats.nlink > 1 || stats.uid !== process.geteuid?.())) writeFileSync(target, encode(config));
    else replaceFile(target, encode(config), stats?.mode);
  } catch (error) {
    throw fileFailure(path, 'written', error);
  }
}
