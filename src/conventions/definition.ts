// Finds the changes that alter a check's "definition", which is what the check does as opposed to the code that it checks:
// - the package.json scripts that its line reaches, with their pre and post scripts;
// - script files in the base that those start, and the files that make, just, task and rake read;
// - test runners' configuration.
// Build files such as pom.xml are not covered, nor is whatever a script or a configuration loads in turn.
import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { locate } from './commands.ts';
import { type Invocation, invocationsIn } from './invocations.ts';
import { entriesOf, isRunnerConfig, parseManifest, runnerSectionOf } from './runner-config.ts';

export { isRunnerConfig };

export interface Comparison {
  /** Every path that differs between the two versions, from the top of the repository. */
  paths: readonly string[];
  /** A file's text in one version, or undefined if that version has no such regular file. Each call costs a git process. */
  read(version: 'before' | 'after', path: string): Promise<string | undefined>;
}

type Versions = [before: string | undefined, after: string | undefined];

interface Search {
  changed: ReadonlySet<string>;
  found: Set<string>;
  versionsOf(path: string): Promise<Versions>;
}

type InvocationOf<Kind> = Extract<Invocation, { kind: Kind }>;

/** The depth of `packages/scope/name`. Bounded because finding unchanged packages costs a read for each folder. */
const DEEPEST_WORKSPACE = 3;
const NOT_IN_REPOSITORY = /^\.{0,2}(\/|$)|\0/;
const OTHER_SHEBANG = /^#!(?!.*\b(ba|da|k|z)?sh\b)/;

function searchOf(comparison: Comparison): Search {
  const changed = new Set(comparison.paths);
  const cache = new Map<string, Promise<Versions>>();
  async function read(path: string): Promise<Versions> {
    if (NOT_IN_REPOSITORY.test(path)) return [undefined, undefined];
    const before = await comparison.read('before', path);
    const after = changed.has(path) ? await comparison.read('after', path) : before;
    return [before?.replace(/^\uFEFF/, ''), after?.replace(/^\uFEFF/, '')];
  }
  function versionsOf(path: string): Promise<Versions> {
    const versions = cache.get(path) ?? read(path);
    cache.set(path, versions);
    return versions;
  }
  return { changed, found: new Set(), versionsOf };
}

/** A folder and those above it, nearest first. */
function upFrom(folder: string): string[] {
  const parent = posix.dirname(folder);
  return parent === folder || folder === '..' ? [folder] : [folder, ...upFrom(parent)];
}

/** The scripts that a name or a glob reaches, with their pre and post scripts. */
function scriptsIn(manifest: string | undefined, name: string): Map<string, unknown> {
  const glob = name.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, (stars) => (stars === '*' ? '[^:]*' : '.*'));
  const reached = new RegExp(`^(pre|post)?${glob}$`);
  return new Map(entriesOf(parseManifest(manifest ?? '').scripts).filter(([each]) => reached.test(each)));
}

/** The packages that a change can have touched: those whose package.json changed, and those above a changed file. */
function workspacesOf({ changed }: Search): string[] {
  return [...changed].flatMap((path) => {
    const above = upFrom(posix.dirname(path));
    return [...(posix.basename(path) === 'package.json' ? above.slice(0, 1) : []), ...above.slice(-1 - DEEPEST_WORKSPACE)];
  });
}

async function followScript(
  search: Search,
  { name, folder, inWorkspaces, config }: InvocationOf<'script'>,
): Promise<Invocation[]> {
  const invocations: Invocation[] = [];
  const passedOn = config === undefined ? '' : ` --config '${config.replaceAll("'", '')}'`;
  for (const place of inWorkspaces ? new Set([...workspacesOf(search), '.']) : upFrom(folder)) {
    const path = locate(place, 'package.json');
    const [before, after] = await search.versionsOf(path);
    const [oldScripts, newScripts] = [scriptsIn(before, name), scriptsIn(after, name)];
    // A package.json that appears or disappears on npm's way up changes which one npm finds.
    const redirects = !inWorkspaces && (before === undefined) !== (after === undefined);
    if (redirects || !isDeepStrictEqual(oldScripts, newScripts)) search.found.add(path);
    for (const script of new Set([...oldScripts.values(), ...newScripts.values()])) {
      if (typeof script === 'string') invocations.push(...invocationsIn(script + passedOn, place));
    }
    if (!inWorkspaces && before !== undefined) break;
  }
  return invocations;
}

async function followFile(search: Search, { path, folder, mayBeShell }: InvocationOf<'file'>): Promise<Invocation[]> {
  if (!mayBeShell && !search.changed.has(path)) return [];
  const [before, after] = await search.versionsOf(path);
  if (before !== undefined && search.changed.has(path)) search.found.add(path);
  const script = before ?? after;
  if (!mayBeShell || script === undefined || OTHER_SHEBANG.test(script) || script.includes('\0')) return [];
  // The files that a shell script starts are usually the code under test.
  return invocationsIn(script, folder, posix.dirname(path)).filter(({ kind }) => kind === 'script' || kind === 'config');
}

/** Finds changes to a task runner's file. If the base had one, a new file counts too: `GNUmakefile` overrides `Makefile`. */
async function compareRecipes(search: Search, { files, folder, searchesUp }: InvocationOf<'recipes'>): Promise<void> {
  const places = (searchesUp ? upFrom(folder) : [folder]).map((place) => files.map((file) => locate(place, file)));
  if (!places.flat().some((path) => search.changed.has(path))) return;
  for (const [at, paths] of places.entries()) {
    const versions = await Promise.all(paths.map(search.versionsOf));
    if (versions.every(([before]) => before === undefined)) continue;
    for (const path of places.slice(0, at + 1).flat()) search.found.add(path);
    return;
  }
}

/** The changed files that alter the check's definition. `folder` is where the line runs, relative to the top ('' for the top). */
export async function definitionChanges(line: string, folder: string, comparison: Comparison): Promise<string[]> {
  if (comparison.paths.length === 0) return [];
  const search = searchOf(comparison);
  const invocations = invocationsIn(line, locate('.', folder));
  const followed = new Set<string>();
  for (const invocation of invocations) {
    const key = JSON.stringify(invocation);
    if (followed.has(key)) continue;
    followed.add(key);
    if (invocation.kind === 'script') invocations.push(...(await followScript(search, invocation)));
    else if (invocation.kind === 'file') invocations.push(...(await followFile(search, invocation)));
    else if (invocation.kind === 'recipes') await compareRecipes(search, invocation);
    else if (!runnerSectionOf(invocation.path)) search.found.add(invocation.path);
  }
  for (const path of search.changed) {
    const section = runnerSectionOf(path);
    const [before = '', after = ''] = section ? await search.versionsOf(path) : [];
    if (isRunnerConfig(path) || !isDeepStrictEqual(section?.(before), section?.(after))) search.found.add(path);
  }
  return comparison.paths.filter((path) => search.found.has(path));
}
