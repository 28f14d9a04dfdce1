// A policy as a command line of bubblewrap, for Linux.

import { lstatSync, readFileSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { realPathOf } from '../../home/paths.ts';
import type { Policy } from './policy.ts';

interface Mount {
  path: string;
  words: string[];
  /** Whether what the host has at that path shows through. */
  isOpen: boolean;
}

/** Namespaces of its own hide other processes and their variables. Without the last flag, root could undo the mounts. */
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

/** /run is hidden for its sockets, but a resolver's settings and the programs of NixOS are there too. */
const UNDER_RUN = ['/etc/resolv.conf', '/run/current-system', '/run/opengl-driver'];

const open =
  (flag: string) =>
  (path: string): Mount => ({ path, words: [flag, path, path], isOpen: true });
const empty = (path: string): Mount => ({ path, words: ['--tmpfs', path], isOpen: false });
const covered = (path: string, by = '/dev/null'): Mount => ({ path, words: ['--ro-bind', by, path], isOpen: false });

function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
}

/** /tmp is the command's own. What its line, its variables or its policy name there stays readable. */
function namedInTmp({ env, cwd, readable }: Policy, line: string): string[] {
  const named = [
    ...[line, ...Object.values(env)].flatMap((text) => text.match(/\/tmp\/[^/\s:;'"|&<>()]+/g) ?? []),
    ...[env.HOME ?? '', cwd, ...readable].flatMap((path) => /^\/tmp\/[^/]+/.exec(path) ?? []),
  ];
  return [...new Set(named)].filter(
    (path) => !/\/\.\.?$/.test(path) && (statsOf(path)?.isDirectory() || statsOf(path)?.isFile()),
  );
}

/** Root has no capabilities in the sandbox, so other users' private folders are closed to it there. */
function isReachable(path: string): boolean {
  const [folder, groups] = [dirname(path), [process.getegid?.(), ...(process.getgroups?.() ?? [])]];
  const { mode = 0, uid, gid } = statsOf(folder) ?? {};
  const mayEnter = mode & (uid === process.geteuid?.() ? 0o100 : groups.includes(gid) ? 0o010 : 0o001);
  return mayEnter !== 0 && (folder === '/' || isReachable(folder));
}

/** A read-only mount does not stop a connection, and a socket of tmux or Docker runs any command that it is given. */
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

export function bubblewrapWords(policy: Policy, line: string): string[] {
  const { writable, readable, hidden, throwaway, replaced, standIn, hasNetwork, cwd } = policy;
  const folders = ['/run', ...hidden].filter((path) => statsOf(path)?.isDirectory());
  const underRun = UNDER_RUN.map((path) => (path.startsWith('/run/') ? path : (realPathOf(path) ?? ''))).filter((path) =>
    isWithin('/run', path),
  );
  // A folder is mounted before what is inside it. Of two mounts at one path, the later counts.
  const mounts = [
    empty('/tmp'),
    ...[...namedInTmp(policy, line), ...underRun, ...readable].map(open('--ro-bind-try')),
    ...writable.map(open('--bind')),
    ...[...folders, ...throwaway].map(empty),
    ...hidden.filter((path) => !folders.includes(path)).map((path) => covered(path)),
    ...[...replaced, ...(standIn ? [standIn] : [])].map(([path, copy]) => covered(path, copy)),
  ].sort((a, b) => a.path.length - b.path.length);
  const isVisible = (socket: string): boolean => mounts.findLast(({ path }) => isWithin(path, socket))?.isOpen ?? true;
  return [
    ...ISOLATION,
    ...(hasNetwork ? ['--share-net'] : []),
    ...[
      ...mounts,
      ...listeningSockets()
        .filter(isVisible)
        .map((path) => covered(path)),
    ].flatMap(({ words }) => words),
    ...folders.filter((path) => path !== '/tmp').flatMap((path) => ['--remount-ro', path]),
    ...['--setenv', 'TMPDIR', '/tmp', '--chdir', cwd],
  ];
}
