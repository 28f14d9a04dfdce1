// What a process gets comes from whoever asked for it, and never from whoever happened to start the daemon.
import { basename } from 'node:path';
import { type Settings, settingsOf } from '../rules/surroundings.ts';
import type { Call } from './call.ts';

export interface Asker {
  cwd: string;
  env: Record<string, string>;
  settings: Settings | undefined;
}

/** What the request does not give is read from the calling process. */
export function askerOf(
  { daemon, session }: Call,
  given: { cwd?: string | undefined; env?: Asker['env'] | undefined } = {},
): Asker {
  const { kernel } = daemon.processes;
  const pid = session.peerPid;
  const { cwd, executable } = kernel.details(pid);
  const own = kernel.surroundings(pid);
  const parent = /^node/.test(basename(executable ?? '')) ? kernel.parentOf(pid) : null;
  return {
    cwd: given.cwd ?? cwd ?? '/',
    env: given.env ?? kernel.environment(pid),
    settings: own ? settingsOf(own, (parent && kernel.surroundings(parent)) || undefined) : undefined,
  };
}
