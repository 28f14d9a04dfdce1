// The frozen install that each package manager has for its lock file.

export interface Install {
  /** The shell line, to be run in the worker's folder. */
  line: string;
  /** The lock files that the install reads, relative to the top of the repository. */
  locks: string[];
}

/** Each manager lists the files that identify it, lock file first. The first manager whose files all exist wins. */
const ECOSYSTEMS: { dependencies: string; managers: [files: string[], line: string][] }[] = [
  {
    dependencies: 'node_modules',
    managers: [
      [['pnpm-lock.yaml'], 'pnpm install --frozen-lockfile'],
      [['yarn.lock', '.yarnrc.yml'], 'yarn install --immutable'],
      [['yarn.lock'], 'yarn install --frozen-lockfile'],
      [['bun.lock'], 'bun install --frozen-lockfile'],
      [['bun.lockb'], 'bun install --frozen-lockfile'],
      [['package-lock.json'], 'npm ci'],
      [['npm-shrinkwrap.json'], 'npm ci'],
    ],
  },
  { dependencies: '.venv', managers: [[['uv.lock'], 'uv sync --frozen']] },
];

/** What an install makes, in gitignore syntax. */
export const INSTALLED = ['node_modules', '.venv', '.pnp.*', '**/.yarn/*', '*.egg-info'];

/** The files that an install depends on, in gitignore syntax. */
export const MANIFESTS = [
  ...ECOSYSTEMS.flatMap(({ managers }) => managers.flatMap(([files]) => files)),
  ...['package.json', 'pnpm-workspace.yaml', '.pnpmfile.*', '.npmrc', '.yarnrc', 'bunfig.toml', 'patches/', '.yarn/'],
  ...['pyproject.toml', 'setup.py', 'setup.cfg', 'uv.toml', '.python-version'],
  // Prisma's own install script generates a client from it.
  '*.prisma',
];

/** A git grep for installs that read other project files, through an install script or a package copied from a folder. */
export const READS_PROJECT = {
  files: ['*package.json', '*uv.lock'],
  line: '"(preinstall|install|postinstall|prepare)" *:|: *"file:|[{] directory = ',
};

/** A folder and those above it, nearest first. Each is empty, for the top, or ends in a slash. */
export function foldersUpFrom(folder: string): string[] {
  const parts = folder.split('/').filter(Boolean);
  return Array.from({ length: parts.length + 1 }, (_, up) =>
    parts
      .slice(0, parts.length - up)
      .map((part) => `${part}/`)
      .join(''),
  );
}

/** Uses each ecosystem's nearest lock file, unless its dependencies are already there. `has` takes paths from the top. */
export function installFor(folder: string, has: (path: string) => boolean): Install | undefined {
  const folders = foldersUpFrom(folder);
  const found = ECOSYSTEMS.flatMap(({ dependencies, managers }) => {
    for (const [up, each] of folders.entries()) {
      const [files, line] = managers.find(([names]) => names.every((name) => has(each + name))) ?? [];
      if (!files) continue;
      return has(each + dependencies)
        ? []
        : [{ lock: each + files[0], line: up === 0 ? line : `(cd ${'../'.repeat(up)} && ${line})` }];
    }
    return [];
  });
  return found.length > 0
    ? { line: found.map(({ line }) => line).join(' && '), locks: found.map(({ lock }) => lock) }
    : undefined;
}
