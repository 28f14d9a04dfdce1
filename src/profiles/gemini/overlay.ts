// Gemini takes no settings on its command line, and reads a system settings file only if root owns it. So a launch gets an
// overlay: a home folder of symlinks to the user's home, in which only settings.json differs. Gemini expands `~` to the overlay,
// so every entry of the user's home is linked.
// A setting that is changed during the session is lost. Gemini's own sandbox on macOS cannot write through the links.
import { hash } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, readdirSync, readlinkSync, renameSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Environment, userHome } from '../../home/paths.ts';
import { readConfig, writeConfig } from '../config/file.ts';
import { type Addition, nodeAt, remove } from '../config/json-edit.ts';
import { mergeJson } from '../config/json-merge.ts';
import { hooksFromSetup } from '../hooks.ts';
import type { Wiring } from '../profile.ts';

const ORIGIN = 'saidso-origin';
const POLICY_KEYS = ['policyPaths', 'adminPolicyPaths'];

/** The user's real home, even if `env` points at an overlay, as it does when a launched agent starts another agent. */
export function geminiUserHome(env: Environment): string {
  const home = resolve(env.GEMINI_CLI_HOME || userHome(env));
  return existsSync(join(home, ORIGIN)) ? readlinkSync(join(home, ORIGIN)) : home;
}

/** Links `path` to `target`. Gemini replaces some links by renaming a file over them, and then the newer file wins. */
function link(target: string, path: string): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!existsSync(target) || stats?.isSymbolicLink() || stats?.isDirectory()) return;
  if (stats && stats.mtimeMs > lstatSync(target).mtimeMs) return;
  symlinkSync(target, `${path}.saidso-link`);
  renameSync(`${path}.saidso-link`, path);
}

function mergedSettings(path: string, wiring: Wiring, additions: Addition[]): string {
  const own = readConfig(path)?.text ?? '';
  const server = nodeAt(own, ['mcpServers', 'saidso'], path);
  const hasHooks = hooksFromSetup(path, wiring).length > 0;
  const wanted = additions.filter((addition) => !hasHooks || addition.path[0] !== 'hooks');
  return withAbsolutePolicyPaths(
    mergeJson(server ? remove(own, server) : own, wanted, path).text,
    path,
    geminiUserHome(wiring.env),
  );
}

/** Expands `~` in policy paths to the real home. The overlay has no link for a folder that is made later, or for `~/..`. */
function withAbsolutePolicyPaths(settings: string, path: string, origin: string): string {
  const strings = POLICY_KEYS.flatMap((key) => nodeAt(settings, [key], path)?.children ?? []).sort((a, b) => b.offset - a.offset);
  return strings.reduce((text, { value, offset, length }) => {
    if (typeof value !== 'string' || !/^~(\/|$)/.test(value)) return text;
    return text.slice(0, offset) + JSON.stringify(origin + value.slice(1)) + text.slice(offset + length);
  }, settings);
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
  // Skip saidso's home: it contains the overlay, so a link to it would make a symlink cycle.
  for (const name of existsSync(origin) ? readdirSync(origin) : [])
    if (name !== '.gemini' && join(origin, name) !== wiring.home.directory) link(join(origin, name), join(overlay, name));
  for (const name of existsSync(source) ? readdirSync(source) : []) {
    if (name !== 'settings.json') link(join(source, name), join(overlay, '.gemini', name));
  }
  writeConfig(join(overlay, '.gemini/settings.json'), { text: settings, mark: '' });
  return overlay;
}
