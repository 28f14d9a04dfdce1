// Gemini takes no settings on its command line, and a system file only if root owns it. So a launch gets a home of links
// to the user's own, in which only settings.json differs.
import { hash } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, readdirSync, readlinkSync, renameSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Environment, userHome } from '../home/paths.ts';
import { readConfig, writeConfig } from './config-file.ts';
import { lastingHooks } from './hooks.ts';
import { type Addition, nodeAt, remove } from './json-edit.ts';
import { mergeJson } from './json-merge.ts';
import type { Wiring } from './profile.ts';

const ORIGIN = 'saidso-origin';

/** Seen through an overlay, for an agent that a launched one starts. */
export function geminiUserHome(env: Environment): string {
  const home = resolve(env.GEMINI_CLI_HOME || userHome(env));
  return existsSync(join(home, ORIGIN)) ? readlinkSync(join(home, ORIGIN)) : home;
}

/** Gemini replaces some files by renaming over their links. Then the newer of the two is used. */
function link(target: string, path: string): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!existsSync(target) || stats?.isSymbolicLink() || stats?.isDirectory()) return;
  if (stats && stats.mtimeMs > lstatSync(target).mtimeMs) return;
  symlinkSync(target, `${path}.link`);
  renameSync(`${path}.link`, path);
}

function mergedSettings(path: string, wiring: Wiring, additions: Addition[]): string {
  const own = readConfig(path)?.text ?? '';
  const server = nodeAt(own, ['mcpServers', 'saidso'], path);
  const hasHooks = lastingHooks(path, wiring).length > 0;
  const wanted = additions.filter((addition) => !hasHooks || addition.path[0] !== 'hooks');
  return mergeJson(server ? remove(own, server) : own, wanted, path).text;
}

export function overlayHome(wiring: Wiring, additions: Addition[]): string {
  const origin = geminiUserHome(wiring.env);
  const source = join(origin, '.gemini');
  const settings = mergedSettings(join(source, 'settings.json'), wiring, additions);
  const overlay = join(
    wiring.home.directory,
    'agents',
    `gemini-${hash('sha256', `${wiring.coordinator} ${origin}`).slice(0, 8)}`,
  );
  mkdirSync(join(overlay, '.gemini'), { recursive: true, mode: 0o700 });
  link(origin, join(overlay, ORIGIN));
  for (const name of ['.agents', '.env']) link(join(origin, name), join(overlay, name));
  for (const name of existsSync(source) ? readdirSync(source) : []) {
    if (name !== 'settings.json') link(join(source, name), join(overlay, '.gemini', name));
  }
  writeConfig(join(overlay, '.gemini/settings.json'), { text: settings, mark: '' });
  return overlay;
}
