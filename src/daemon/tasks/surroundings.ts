// A task is launched in the surroundings of whoever added it. They may hold secrets, so they are in a file, not the database.

import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { SaidsoError } from '../../../protocol/errors.ts';
import { replaceFile } from '../../home/files.ts';
import type { Home } from '../../home/paths.ts';
import { paneRoot } from '../../rules/process.ts';
import { newId } from '../../store/ids.ts';
import type { Context } from '../context.ts';
import type { Standard } from '../workers/fitness.ts';
import type { Asker } from '../workers/launching.ts';

/** The surroundings of whoever added a task. All the tasks that one command adds share them. */
export interface Adder extends Omit<Asker, 'cwd'> {
  /** What a daemon must live up to, to launch for it. */
  standard: Standard;
}

function pathOf(home: Home, id: string): string {
  return join(home.tasks, `${id}.json`);
}

/** Call it inside a change. Returns the id of the file, which is removed after the commit if no task refers to it. */
export function saveAdder(ctx: Context, adder: Adder): string {
  const id = newId();
  replaceFile(pathOf(ctx.home, id), JSON.stringify(adder));
  const forget = (): void => forgetIfUnneeded(ctx, id);
  setImmediate(() =>
    Promise.resolve(ctx.store.db.committed)
      .then(forget, forget)
      .catch((err) => ctx.log.warn({ err }, 'an environment could not be removed')),
  );
  return id;
}

/** Its chain is empty once its pane has gone. */
export function savedAdder({ home, processes }: Context, id: string | null): Adder {
  if (id === null || !existsSync(pathOf(home, id)))
    throw new SaidsoError('not_found', 'The file that held its environment is gone.', 'Retry the task.');
  const adder: Adder = JSON.parse(readFileSync(pathOf(home, id), 'utf8'));
  const root = paneRoot(adder.chain);
  return root && processes.isAlive(root.pid, root.incarnation) ? adder : { ...adder, chain: [] };
}

export function savedVariables({ home }: Context, id: string | null): Adder['env'] {
  return id !== null && existsSync(pathOf(home, id)) ? JSON.parse(readFileSync(pathOf(home, id), 'utf8')).env : {};
}

export function forgetIfUnneeded({ home, store }: Context, id: string): void {
  if (!store.tasks.usesSurroundings(id)) rmSync(pathOf(home, id), { force: true });
}

/** Removes the files that no task refers to, which a crash or a prune can leave. */
export function forgetUnneededAdders(ctx: Context): void {
  for (const file of existsSync(ctx.home.tasks) ? readdirSync(ctx.home.tasks) : []) {
    if (!ctx.store.tasks.usesSurroundings(basename(file, '.json'))) rmSync(join(ctx.home.tasks, file), { force: true });
  }
}
