// A link's command runs with the variables of whoever added it. They may hold secrets, so they are in a file, not the database.

import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../../../home/files.ts';
import type { Home } from '../../../home/paths.ts';
import { dial } from '../../../transport/socket.ts';
import type { Route } from './stream.ts';

type Variables = Route['env'];

async function isListening(socket: string): Promise<boolean> {
  const connection = await dial(socket).catch(() => null);
  connection?.destroy();
  return connection !== null;
}

export class LinkEnvironments {
  /** The ssh-agent of the latest caller that had one, and was no worker. */
  latestAgent: string | undefined;
  readonly #home: Home;

  constructor(home: Home) {
    this.#home = home;
  }

  save(linkId: string, env: Variables): void {
    replaceFile(this.#path(linkId), JSON.stringify(env));
  }

  remove(linkId: string): void {
    rmSync(this.#path(linkId), { force: true });
  }

  /** The link's saved variables. If their ssh-agent has ended with its login, `latestAgent` takes its place. */
  async current(linkId: string, route: Route): Promise<Variables> {
    const path = this.#path(linkId);
    // A link that was added under database format 1 has no file, and keeps a few variables in its route.
    const env: Variables = existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : { ...process.env, ...route.env };
    const { latestAgent } = this;
    if (!latestAgent || !env.SSH_AUTH_SOCK || (await isListening(env.SSH_AUTH_SOCK))) return env;
    return { ...env, SSH_AUTH_SOCK: latestAgent };
  }

  #path(linkId: string): string {
    return join(this.#home.linkEnvironments, `${linkId}.json`);
  }
}
