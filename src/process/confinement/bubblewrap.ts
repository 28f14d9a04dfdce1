// Turns a policy into bubblewrap's arguments, for Linux.

import { lstatSync, readFileSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { realPathOf } from '../../home/paths.ts';
import type { Policy } from './policy.ts';

interface Mount {
  path: string;
  words: string[];
  /** Whether the host's files at `path` are visible through the mount. */
  showsHost: boolean;
}

/** New namespaces hide other processes and their environments. Without --cap-drop, root could undo the mounts. */
export const ISOLATION = [
  '--unshare-all',
  '--die-with-parent',
  '--new-session',
  '--ro-bind',
  '/',
  '/',
  '--dev',
  '/dev',
  '--proc',
  '/proc',
  '--cap-drop',
  'ALL',
];

/**
 * /run is hidden because of its sockets. These paths may lead into /run and stay readable: DNS settings, and NixOS's programs.
 */
const UNDER_RUN = ['/etc/resolv.conf', '/run/current-system', '/run/opengl-driver'];

const bind =
  (flag: string) =>
  (path: string): Mount => ({ path, words: [flag, path, path], showsHost: true });
const empty = (path: string): Mount => ({ path, words: ['--tmpfs', path], showsHost: false });
const mask = (path: string, by = '/dev/null'): Mount => ({ path, words: ['--ro-bind', by, path], showsHost: false });

function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
}

/**
 * The command gets a private /tmp. Returns the entries of the host's /tmp that stay readable, because the command line, the
 * environment or the policy names them.
 */
function namedInTmp({ env, cwd, readable }: Policy, line: string): string[] {
  const named = [
    ...[line, ...Object.values(env)].flatMap((text) => text.match(/\/tmp\/[^/\s:;'"|&<>()]+/g) ?? []),
    ...[env.HOME ?? '', cwd, ...readable].flatMap((path) => /^\/tmp\/[^/]+/.exec(path) ?? []),
  ];
  return [...new Set(named)].filter(
    (path) => !/\/\.\.?$/.test(path) && (statsOf(path)?.isDirectory() || statsOf(path)?.isFile()),
  );
}

/** Whether the sandbox can enter every folder above `path`. Even root cannot enter other users' private folders there. */
function isReachable(path: string): boolean {
  const [folder, groups] = [dirname(path), [process.getegid?.(), ...(process.getgroups?.() ?? [])]];
  const { mode = 0, uid, gid } = statsOf(folder) ?? {};
  const mayEnter = mode & (uid === process.geteuid?.() ? 0o100 : groups.includes(gid) ? 0o010 : 0o001);
  return mayEnter !== 0 && (folder === '/' || isReachable(folder));
}

/** The sockets to hide. A read-only mount does not stop a connection, and tmux's or Docker's socket can run any command. */
function listeningSockets(): string[] {
  const paths = [...readFileSync('/proc/net/unix', 'utf8').matchAll(/^\S+(?: +\S+){6} (\/.*)$/gm)].map(
    ([, path]) => path as string,
  );
  return [...new Set(paths)]
    .flatMap((path) => realPathOf(path) ?? [])
    .filter((path) => statsOf(path)?.isSocket() && isReachable(path));
}

function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(`${folder}/`);
}

export function bubblewrapArgs(policy: Policy, line: string): string[] {
  const { writable, readable, hidden, throwaway, replaced, standIn, hasNetwork, cwd } = policy;
  const folders = ['/run', ...hidden].filter((path) => statsOf(path)?.isDirectory());
  const underRun = UNDER_RUN.map((path) => (path.startsWith('/run/') ? path : (realPathOf(path) ?? ''))).filter((path) =>
    isWithin('/run', path),
  );
  // Mount a folder before its contents. If two mounts have the same path, the later one wins.
  const mounts = [
    empty('/tmp'),
    ...[...namedInTmp(policy, line), ...underRun, ...readable].map(bind('--ro-bind-try')),
    ...writable.map(bind('--bind')),
    ...[...folders, ...throwaway].map(empty),
    ...hidden.filter((path) => !folders.includes(path)).map((path) => mask(path)),
    ...[...replaced, ...(standIn ? [standIn] : [])].map(([path, copy]) => mask(path, copy)),
  ].sort((a, b) => a.path.length - b.path.length);
  const isVisible = (socket: string): boolean => mounts.findLast(({ path }) => isWithin(path, socket))?.showsHost ?? true;
  return [
    ...ISOLATION,
    ...(hasNetwork ? ['--share-net'] : []),
    ...[
      ...mounts,
      ...listeningSockets()
        .filter(isVisible)
        .map((path) => mask(path)),
    ].flatMap(({ words }) => words),
    ...folders.filter((path) => path !== '/tmp').flatMap((path) => ['--remount-ro', path]),
    ...['--setenv', 'TMPDIR', '/tmp', '--chdir', cwd],
  ];
}
