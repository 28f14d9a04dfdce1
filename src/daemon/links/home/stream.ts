// One connection of a link: runs the user's command, and speaks JSON-RPC over its standard streams.

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { SaidsoError } from '../../../../protocol/errors.ts';
import { LIMITS } from '../../../../protocol/limits.ts';
import { METHODS, type Method, type Params, type Result } from '../../../../protocol/methods.ts';
import { ANY_RELAY_MARKER, RELAY_VERSION } from '../../../../protocol/version.ts';
import { sendSignal } from '../../../identity/signals.ts';
import { Channel, ChannelLost } from '../../../transport/channel.ts';
import { linkErrors } from '../../wording/links.ts';
import { isSsh, sshArgv0, withSshOverrides } from './ssh.ts';

export interface Route {
  command: string[];
  cwd: string;
  env: Record<string, string>;
}

/** The remote host answers a pull within this time even with nothing to send, so a longer silence means a dead link. */
export const PULL_MS = 8000;
const SILENCE_MS = 20_000;
const EXIT_WAIT_MS = 500;
const STDERR_CHARACTERS = 4096;

export class LinkStream {
  readonly #route: Route;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<unknown>;
  readonly #silence = setTimeout(() => this.#closeForSilence(), SILENCE_MS);
  #channel: Channel | undefined;
  #stderr = '';
  #failure: SaidsoError | undefined;

  private constructor(route: Route) {
    const [program, ...args] = withSshOverrides(route.command);
    const { SAIDSO_HOME: _home, ...given } = route.env;
    // With no terminal and no askpass, ssh fails where it would have prompted.
    const env = { ...given, SSH_ASKPASS_REQUIRE: 'never' };
    this.#route = route;
    this.#child = spawn(program as string, args, { argv0: sshArgv0(route.command), cwd: route.cwd, env, detached: true });
    this.#child.on('error', ({ message }) => this.close(linkErrors.notRun(program, message)));
    this.#child.stdin.on('error', () => {});
    this.#child.stderr.on('data', (chunk) => {
      this.#stderr = (this.#stderr + chunk).slice(-STDERR_CHARACTERS);
    });
    this.#ended = new Promise((resolve) => this.#child.once('close', resolve));
  }

  static async open(route: Route): Promise<LinkStream> {
    const stream = new LinkStream(route);
    const { stdout, stdin } = stream.#child;
    if (!(await stream.#awaitMarker())) throw await stream.#cause();
    stream.#channel = new Channel(stdout, stdin, 2 * LIMITS.frameBytes);
    stdout.on('data', () => stream.#silence.refresh()).resume();
    return stream;
  }

  /** Validates each result, because the remote host is not trusted to follow the protocol. Remote errors keep their message. */
  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    let result: unknown;
    try {
      result = await this.#channel?.request(method, params);
    } catch (error) {
      if (error instanceof SaidsoError && error.code === 'parse_error') this.close(linkErrors.garbled());

      if (error instanceof ChannelLost || this.#failure) throw await this.#cause();
      // Drop the error's actions, because a program would run them on this host.
      throw error instanceof SaidsoError
        ? SaidsoError.from({ ...error.toJSON(), details: undefined, actions: undefined })
        : error;
    }
    const checked = METHODS[method].result.safeParse(result);
    if (checked.success) return checked.data as Result<M>;
    throw this.close(linkErrors.otherRelease(`answered ${method} with something that this release cannot read`));
  }

  /** Closes the stream. Returns the reason given to the first call. */
  close(reason: SaidsoError = linkErrors.closed()): SaidsoError {
    const { pid, exitCode, signalCode, stdin, stdout, stderr } = this.#child;
    // Kill the command's process group, but for ssh only the process. Its children exit when their pipes close, and one may be a
    // jump host's master that the user's sessions share.
    if (!this.#failure && pid && exitCode === null && signalCode === null)
      sendSignal(isSsh(this.#route.command) ? pid : -pid, 'SIGKILL');
    this.#failure ??= reason;
    clearTimeout(this.#silence);
    for (const stream of [stdin, stdout, stderr]) stream.destroy();
    return this.#failure;
  }

  /**
   * Skips the output of shell start-up files, up to the relay's marker, and resolves to whether the marker came. Nothing is sent
   * before the marker, because a start-up file might read it.
   */
  #awaitMarker(): Promise<boolean> {
    const { stdout } = this.#child;
    let seen = '';
    return new Promise((resolve) => {
      const read = (chunk: Buffer): void => {
        seen = seen.slice(-100) + chunk.toString('latin1');
        const found = ANY_RELAY_MARKER.exec(seen);
        if (!found) return;
        if (Number(found[1]) !== RELAY_VERSION)
          this.close(linkErrors.otherRelease(`speaks version ${found[1]} of the link protocol, and this one ${RELAY_VERSION}`));
        else if (found[2]) this.close(linkErrors.throughTerminal());
        else
          stdout
            .off('data', read)
            .pause()
            .unshift(Buffer.from(seen.slice(found.index + found[0].length), 'latin1'));
        resolve(!this.#failure);
      };
      stdout.on('data', read).once('close', () => resolve(false));
    });
  }

  #closeForSilence(): void {
    const seconds = SILENCE_MS / 1000;
    this.close(this.#channel ? linkErrors.silent(seconds) : linkErrors.noRelay(seconds));
  }

  async #cause(): Promise<SaidsoError> {
    if (!this.#failure) await Promise.race([this.#ended, sleep(EXIT_WAIT_MS)]);
    return this.close(linkErrors.commandEnded(withSshOverrides(this.#route.command), this.#child.exitCode, this.#stderr));
  }
}
