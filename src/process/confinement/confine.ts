// Wraps a shell command in this machine's sandbox, or says why there is no sandbox.

import { execFile } from 'node:child_process';
import { delimiter } from 'node:path';
import { promisify } from 'node:util';
import { SaidsoError } from '../../../protocol/errors.ts';
import { realPathOf } from '../../home/paths.ts';
import { findProgram } from '../../home/programs.ts';
import { salvageText } from '../../text/salvage.ts';
import { bubblewrapArgs, ISOLATION } from './bubblewrap.ts';
import type { Policy } from './policy.ts';
import { seatbeltCommand } from './seatbelt.ts';

type Variables = Record<string, string>;

const PROBE_MS = 20_000;

/** These variables could load a worker's code into the programs that start the sandbox, so they are set only inside it. */
const LOADS_CODE = /^(LD_|DYLD_|BASH_FUNC_|(BASH_ENV|ENV|GCONV_PATH|LOCPATH)$)/;

const NO_CONFINE_ADVICE = "Or give --no-confine (in a plan, confine: false), which runs the agent's code with all your rights.";

const verifiedPrograms = new Set<string>();

function cannotConfine(why: string, fix: string): SaidsoError {
  const message = `This work's set-ups, checks and hooks must run in a sandbox, and this machine cannot make one: ${why}`;
  return new SaidsoError('unsupported_system', message, `${fix} ${NO_CONFINE_ADVICE}`, { option: 'confine' });
}

/** Skips relative PATH entries and those inside `writable`, where a worker could have put its own bwrap. */
function findBubblewrap({ PATH }: Variables, writable: string[]): string {
  const isTrusted = (folder: string): boolean =>
    folder.startsWith('/') &&
    !writable.some((each) => `${realPathOf(folder)}/`.startsWith(`${each}/`) || `${folder}/`.startsWith(`${each}/`));
  const program = findProgram('bwrap', PATH?.split(delimiter).filter(isTrusted).join(delimiter) || undefined, '/');
  if (program) return program;
  throw cannotConfine('bwrap is not on the PATH.', 'Install bubblewrap, as with: sudo apt-get install bubblewrap.');
}

/** Throws unless the sandbox works. Success is cached. `writable` lists the folders that may hold a worker's files. */
export async function requireSandbox(
  env: Variables,
  writable: string[] = [],
  platform: string = process.platform,
): Promise<void> {
  const [program, ...args] =
    platform === 'darwin'
      ? ['/usr/bin/sandbox-exec', '-p', '(version 1)(allow default)']
      : [findBubblewrap(env, writable), ...ISOLATION];
  if (verifiedPrograms.has(program as string)) return;
  await promisify(execFile)(program as string, [...args, '/bin/sh', '-c', ':'], { env: {}, cwd: '/', timeout: PROBE_MS }).catch(
    (error) => {
      throw cannotConfine(
        salvageText(error.stderr?.trim() || `${program} failed.`, 500),
        platform === 'darwin'
          ? 'Start the daemon outside any other sandbox.'
          : 'Install bubblewrap from your distribution, and allow it user namespaces: Ubuntu 24.04 needs an AppArmor profile for it, and a container needs permission from its host.',
      );
    },
  );
  verifiedPrograms.add(program as string);
}

/** The command that runs `line` under a policy, and the environment to start that command with. */
export async function confined(
  policy: Policy,
  line: string,
  platform: string = process.platform,
): Promise<{ command: string[]; env: Variables }> {
  const entries = Object.entries(policy.env);
  const inner = entries.filter(([name]) => LOADS_CODE.test(name)).map((entry) => entry.join('='));
  const env = Object.fromEntries(entries.filter(([name]) => !LOADS_CODE.test(name)));
  // The real PATH is set only inside. On a Mac the sandbox's programs are looked up on the PATH, which may name a worker's
  // folders.
  const command = ['/usr/bin/env', ...(env.PATH === undefined ? [] : [`PATH=${env.PATH}`]), ...inner, '/bin/sh', '-c', line];
  await requireSandbox(policy.env, policy.writable, platform);
  return {
    command:
      platform === 'darwin'
        ? await seatbeltCommand(policy, command)
        : [findBubblewrap(policy.env, policy.writable), ...bubblewrapArgs(policy, line), ...command],
    env: { ...env, PATH: '/usr/bin:/bin' },
  };
}
