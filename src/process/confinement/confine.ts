// Puts a shell line in this machine's sandbox, or says why there is none.

import { execFile } from 'node:child_process';
import { delimiter } from 'node:path';
import { promisify } from 'node:util';
import { SaidsoError } from '../../../protocol/errors.ts';
import { realPathOf } from '../../home/paths.ts';
import { findProgram } from '../../home/programs.ts';
import { salvageText } from '../../text/salvage.ts';
import { bubblewrapWords, ISOLATION } from './bubblewrap.ts';
import type { Policy } from './policy.ts';
import { seatbeltCommand } from './seatbelt.ts';

type Variables = Record<string, string>;

const PROBE_MS = 20_000;

/** These would load a worker's code into the programs that start the sandbox, so they are set only inside it. */
const LOADS_CODE = /^(LD_|DYLD_|BASH_FUNC_|(BASH_ENV|ENV|GCONV_PATH|LOCPATH)$)/;

const OR_ELSE = "Or give --no-confine (in a plan, confine: false), which runs the agent's code with all your rights.";

const working = new Set<string>();

function cannotConfine(why: string, cure: string): SaidsoError {
  const message = `This work's set-ups, checks and hooks must run in a sandbox, and this machine cannot make one: ${why}`;
  return new SaidsoError('unsupported_system', message, `${cure} ${OR_ELSE}`, { option: 'confine' });
}

/** A search path may lead into the worker's files, so those are passed over. */
function findBubblewrap({ PATH }: Variables, writable: string[]): string {
  const isTrusted = (folder: string): boolean =>
    folder.startsWith('/') &&
    !writable.some((each) => `${realPathOf(folder)}/`.startsWith(`${each}/`) || `${folder}/`.startsWith(`${each}/`));
  const program = findProgram('bwrap', PATH?.split(delimiter).filter(isTrusted).join(delimiter) || undefined, '/');
  if (program) return program;
  throw cannotConfine('bwrap is not on the PATH.', 'Install bubblewrap, as with: sudo apt-get install bubblewrap.');
}

/** Tries the sandbox, until it has worked once. `writable` is where a worker's files may be. */
export async function requireSandbox(
  env: Variables,
  writable: string[] = [],
  platform: string = process.platform,
): Promise<void> {
  const [program, ...args] =
    platform === 'darwin'
      ? ['/usr/bin/sandbox-exec', '-p', '(version 1)(allow default)']
      : [findBubblewrap(env, writable), ...ISOLATION];
  if (working.has(program as string)) return;
  await promisify(execFile)(program as string, [...args, '/bin/sh', '-c', ':'], { env: {}, cwd: '/', timeout: PROBE_MS }).catch(
    (error) => {
      throw cannotConfine(
        salvageText(error.stderr?.trim() || `${program} failed.`, 500),
        platform === 'darwin'
          ? 'Start the daemon outside any other sandbox.'
          : 'Install bubblewrap from your distribution, and allow it user namespaces: Ubuntu 24.04 needs an AppArmor profile for it, and a container needs leave from its host.',
      );
    },
  );
  working.add(program as string);
}

/** The command that runs a line under a policy, and the variables to start it with. */
export async function confined(
  policy: Policy,
  line: string,
  platform: string = process.platform,
): Promise<{ command: string[]; env: Variables }> {
  const entries = Object.entries(policy.env);
  const inner = entries.filter(([name]) => LOADS_CODE.test(name)).map((entry) => entry.join('='));
  const env = Object.fromEntries(entries.filter(([name]) => !LOADS_CODE.test(name)));
  // On a Mac the sandbox is started by names, which must not be looked up in a worker's folders.
  const command = ['/usr/bin/env', ...(env.PATH === undefined ? [] : [`PATH=${env.PATH}`]), ...inner, '/bin/sh', '-c', line];
  await requireSandbox(policy.env, policy.writable, platform);
  return {
    command:
      platform === 'darwin'
        ? await seatbeltCommand(policy, command)
        : [findBubblewrap(policy.env, policy.writable), ...bubblewrapWords(policy, line), ...command],
    env: { ...env, PATH: '/usr/bin:/bin' },
  };
}
