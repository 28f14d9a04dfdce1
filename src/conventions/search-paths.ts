// Redirects search paths from the user's checkout to the worker's or the check's checkout, so that the right code is imported.

import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';

/** The real paths of the top folders of the user's checkout, and of the worker's or the check's own. */
interface Checkouts {
  user: string;
  own: string;
}

/**
 * Variables that hold a list. Other names that end in PATH, such as DB_PATH, often hold one path, which a second entry would
 * break.
 */
const LIST = /^((|PYTHON|MYPY|CLASS|GO|MAN|C|(NODE|GEM|PKG_CONFIG|\w*(LIBRARY|INCLUDE|PREFIX))_)PATH|PERL5?LIB|RUBYLIB|R_LIBS)$/;
const PYTHON_ENVIRONMENTS = ['VIRTUAL_ENV', 'CONDA_PREFIX', 'UV_PROJECT_ENVIRONMENT'];
const SINGLE = [...PYTHON_ENVIRONMENTS, 'PYTHONHOME', 'GEM_HOME', 'BUNDLE_GEMFILE', 'GOBIN', 'GOWORK'];

function attempt<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const isWithin = (folder: string, path: string): boolean => `${path}/`.startsWith(join(folder, '/'));
const namesIn = (folder: string): string[] => attempt(() => readdirSync(folder).sort()) ?? [];
/** Reading a named pipe would block. */
const textOf = (file: string): string => attempt(() => (statSync(file).isFile() ? readFileSync(file, 'utf8') : '')) ?? '';

/** The same place in `own`, if the entry leads into the user's checkout. A relative entry already follows the working directory. */
function ownPlace(entry: string, { user, own }: Checkouts): string | undefined {
  if (!isAbsolute(entry) || isWithin(own, resolve(entry))) return undefined;
  const parts = resolve(entry).split('/');
  // Links are followed only as far as the checkout, because one inside it, such as .venv, may lead out again.
  for (let depth = 2; depth <= parts.length; depth++) {
    const real = attempt(() => realpathSync.native(parts.slice(0, depth).join('/')));
    if (real === undefined) break;
    if (!isWithin(user, real)) continue;
    const path = join(real, parts.slice(depth).join('/'));
    return isWithin(own, path) ? undefined : join(own, relative(user, path), entry.endsWith('/') ? '/' : '');
  }
  return undefined;
}

function repointed(name: string, value: string, checkouts: Checkouts, isBeforeSetup: boolean): string {
  if (!name.endsWith('PATH') && !LIST.test(name) && !SINGLE.includes(name)) return value;
  const isList = LIST.test(name) || (name.endsWith('PATH') && value.includes(':') && value.split(':').every(isAbsolute));
  const entries = isList ? value.split(':') : [value];
  return entries
    .flatMap((entry) => {
      const place = ownPlace(entry, checkouts);
      // A list has no way to quote a colon.
      if (place === undefined || (isList && place.includes(':'))) return [entry];
      // In a CLASSPATH, lib/* stands for the archives in lib.
      if (existsSync(place.replace(/\/\*$/, ''))) return [place];
      return isList && isBeforeSetup && !entries.includes(place) ? [place, entry] : [entry];
    })
    .join(':');
}

/** The folders from which the packages in a setuptools finder's `MAPPING = {'name': '/path/name'}` can be imported. */
function mappedFolders(finder: string): string[] {
  const mapping = /^MAPPING\b.*/m.exec(finder)?.[0] ?? '';
  return [...mapping.matchAll(/'([^']+)': (['"])((?:\\.|[^\\])*?)\2/g)].flatMap(([, name = '', , quoted = '']) => {
    const [path, ending] = [quoted.replace(/\\(.)/g, '$1').replace(/\.py$/, ''), `/${name.replaceAll('.', '/')}`];
    return path.endsWith(ending) ? [path.slice(0, -ending.length)] : [];
  });
}

/** The folders that a Python environment's editable installs import from. */
function editableFolders(environment: string): string[] {
  const sites = namesIn(join(environment, 'lib')).map((python) => join(environment, 'lib', python, 'site-packages'));
  const folders = sites.flatMap((site) =>
    namesIn(site).flatMap((name) => {
      if (/^__editable___.*_finder\.py$/.test(name)) return mappedFolders(textOf(join(site, name)));
      if (!/\.(pth|egg-link)$/.test(name)) return [];
      const lines = textOf(join(site, name)).split('\n');
      // An egg-link's second line is only the relative path to setup.py.
      return (name.endsWith('.pth') ? lines : lines.slice(0, 1))
        .filter((line) => !/^(#|import\s)/.test(line))
        .map((line) => resolve(site, line.trim()));
    }),
  );
  // A folder inside the environment is an ordinary installed package.
  return folders.filter((folder) => !isWithin(environment, folder));
}

function pythonEnvironments(env: Record<string, string>, own: string): string[] {
  const onPath = (env.PATH ?? '').split(':').map((folder) => dirname(resolve(own, folder)));
  // uv and Poetry use .venv without its being active.
  const virtual = [...onPath, join(own, '.venv'), join(own, 'venv')].filter((top) => existsSync(join(top, 'pyvenv.cfg')));
  const named = PYTHON_ENVIRONMENTS.flatMap((name) => env[name] || []).map((top) => resolve(own, top));
  return [...new Set([...named, ...virtual])];
}

/** With `isBeforeSetup`, a list also gets the folders that the set-up has yet to make, each in front of the user's entry. */
export function withOwnSearchPaths(
  env: Record<string, string>,
  checkouts: Checkouts,
  { isBeforeSetup = false }: { isBeforeSetup?: boolean } = {},
): Record<string, string> {
  const result = Object.fromEntries(
    Object.entries(env).map(([name, value]) => [name, repointed(name, value, checkouts, isBeforeSetup)]),
  );
  // Python searches PYTHONPATH before any editable install. The install still supplies a top-level module that the change
  // deletes, and `python -I` ignores PYTHONPATH.
  const editable = pythonEnvironments(result, checkouts.own)
    .flatMap(editableFolders)
    .flatMap((folder) => ownPlace(folder, checkouts) ?? [])
    .filter((place) => !place.includes(':'));
  if (editable.length > 0)
    result.PYTHONPATH = [...new Set([...editable, ...(result.PYTHONPATH ? result.PYTHONPATH.split(':') : [])])].join(':');
  return result;
}

/**
 * Resolves relative entries against the user's `folder`, so that a reviewer runs no program or module from the files under
 * review.
 */
export function withUsersSearchPaths(env: Record<string, string>, folder: string): Record<string, string> {
  const anchored = (list: string): string =>
    list
      .split(':')
      .map((entry) => (isAbsolute(entry) ? entry : resolve(folder, entry)))
      .join(':');
  const isSearched = (name: string): boolean => LIST.test(name) && name !== 'MANPATH';
  return Object.fromEntries(
    Object.entries(env).map(([name, value]) => [name, value && isSearched(name) ? anchored(value) : value]),
  );
}
