// The demo's scratch home, with a real daemon and a stand-in process for each worker.

import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { quote } from '../../../protocol/commands.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { stopDaemon } from '../../client/control.ts';
import { resolveHome } from '../../home/paths.ts';
import { ownProgram } from '../../home/programs.ts';
import { type Finished, runCommand } from './run-command.ts';

export interface Participant {
  name: string;
  pid: number;
  env: NodeJS.ProcessEnv;
  run(argv: string[]): Promise<Finished>;
}

const CONNECT_TIMEOUT_MS = 30_000;
const PROJECT = {
  'add.sh': 'add() { expr $1 - $2; }\n',
  'test/add.sh': '. ./add.sh\n[ "$(add 2 3)" = 5 ] && echo ok && exit\necho "FAIL: add 2 3 gave $(add 2 3)"; exit 1\n',
  'test.sh': 'for file in test/*.sh; do sh "$file" || exit 1; done\n',
  'README.md': '# add\n',
};

export class DemoWorld {
  readonly directory = mkdtempSync(join(tmpdir(), 'saidso-'));
  readonly home = join(this.directory, 'home');
  readonly project = join(this.directory, 'project');
  readonly coordinator: Participant;
  readonly #server = createServer().listen(join(this.directory, 'stage'));
  readonly #sockets: Socket[] = [];

  constructor() {
    const bin = join(this.directory, 'bin');
    const script = (name: string, argv: string[]): void =>
      writeFileSync(join(bin, name), `#!/bin/sh\nexec ${argv.map(quote).join(' ')} "$@"\n`, { mode: 0o700 });
    mkdirSync(bin);
    script('saidso', ownProgram('saidso'));
    script('agent', [...ownProgram('stand-in'), join(this.directory, 'stage')]);
    const env = { PATH: [bin, '/usr/bin', '/bin', process.env.PATH].join(delimiter), SAIDSO_HOME: this.home };
    this.coordinator = { name: 'coordinator', pid: process.pid, env, run: (argv) => runCommand(argv, env, this.project) };
  }

  /** Creates a repository with a bug, and a test that shows the bug. */
  async createProject(): Promise<void> {
    mkdirSync(join(this.project, 'test'), { recursive: true });
    for (const [name, text] of Object.entries(PROJECT)) writeFileSync(join(this.project, name), text);
    const line = 'git init -q -b main && git add . && git -c user.name=demo -c user.email=demo@localhost commit -qm Begin';
    const { status, output } = await this.coordinator.run(['sh', '-c', line]);
    if (status !== 0)
      throw new SaidsoError(
        'git_failed',
        `The demo could not make its repository: ${output.trim()}`,
        'Install git 2.30 or later.',
      );
  }

  /** Calls `start`, and resolves once the stand-in agent that it launches has connected. */
  async startWorker(name: string, start: () => Promise<unknown>): Promise<Participant> {
    const [[socket]] = await Promise.all([
      once(this.#server, 'connection', { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) }),
      start(),
    ]);
    this.#sockets.push(socket.on('error', () => {}));
    const replies = createInterface({ input: socket })[Symbol.asyncIterator]();
    const next = async <T>(): Promise<T> => JSON.parse((await replies.next()).value);
    const run = (argv: string[]): Promise<Finished> => {
      socket.write(`${JSON.stringify(argv)}\n`);
      return next();
    };
    return { name, run, ...(await next<Pick<Participant, 'pid' | 'env'>>()) };
  }

  async tearDown(): Promise<void> {
    await Promise.all(this.#sockets.map((socket) => socket.destroyed || once(socket.end().resume(), 'close')));
    this.#server.close();
    await stopDaemon(resolveHome(this.home));
    rmSync(this.directory, { recursive: true, force: true });
  }
}
