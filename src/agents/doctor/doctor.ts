import { AGENTS } from '../../../protocol/agents.ts';
import { saidso } from '../../../protocol/commands.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { describeFlaws, RESTART_ADVICE } from '../../../protocol/flaws.ts';
import type { Result } from '../../../protocol/methods.ts';
import type { Link } from '../../../protocol/objects.ts';
import { VERSION } from '../../../protocol/version.ts';
import { type Client, connect } from '../../client/client.ts';
import { pause } from '../../client/reach.ts';
import type { Environment, Home } from '../../home/paths.ts';
import { type Check, failed, passed, runCheck, warned } from './check.ts';
import { checkPermissions, checkSandbox, checkTmux } from './machine.ts';
import { checkSetup } from './setups.ts';

const LINK_OPENING_MS = 5000;

function checkDaemon({ pid, version, identity, flaws }: Result<'daemon_status'>): Check[] {
  const running = `Pid ${pid}, version ${version}.`;
  const problems = [version !== VERSION && `This command is ${VERSION}.`, describeFlaws(flaws)].filter(Boolean);
  const kernel = `Processes are identified by ${identity}.`;
  return [
    problems.length === 0 ? passed('daemon', running) : warned('daemon', [running, ...problems].join(' '), RESTART_ADVICE),
    identity.includes('pidfs')
      ? passed('kernel', kernel)
      : warned('kernel', kernel, 'That works. Linux 6.9 or later adds an id that is never reused.'),
  ];
}

/** A terminal or a multiplexer above the caller is normal. Only a shared host that the user can avoid fails this check. */
function checkCaller({ role, reason, chain }: Result<'whoami'>): Check {
  const host = chain.at(-1)?.sharedHost;
  if (role === 'stranger' && host?.cure) return failed('caller', reason, host.cure);
  if (role === 'intruder')
    return warned('caller', reason, ['To see the command that hands the worker over to you:', saidso('brief')]);
  return passed(
    'caller',
    chain.length === 0 || role !== 'stranger'
      ? reason
      : 'You are not a worker or a coordinator yet, and you do not run under a shared agent daemon.',
  );
}

function checkLink({ name, state, lastError, queued }: Link): Check {
  if (state === 'up') return passed(`link ${name}`, `Up, with ${queued} queued.`);
  return failed(
    `link ${name}`,
    `Down. ${lastError?.message ?? 'It has not answered yet.'}`,
    lastError?.next ?? saidso('link list'),
  );
}

/** A daemon that has only just started is still opening its links. */
async function checkLinks(client: Client): Promise<Check[]> {
  for (const start = performance.now(); ; await pause(100)) {
    const { links } = await client.call('link_list', {});
    const isOpening = links.some(({ state, lastError }) => state === 'down' && !lastError);
    if (!isOpening || performance.now() - start > LINK_OPENING_MS) return links.map(checkLink);
  }
}

async function checkThroughDaemon(home: Home): Promise<Check[]> {
  const client = await connect({ home: home.directory });
  // whoami goes first, because it makes the client replace a daemon that cannot launch workers. daemon_status does not.
  const caller = await client.call('whoami', {});
  return [
    ...checkDaemon(await client.call('daemon_status', {})),
    checkCaller(caller),
    ...(await runCheck('links', () => checkLinks(client))),
  ];
}

export async function diagnose(home: Home, env: Environment): Promise<Check[]> {
  let failure: SaidsoError | undefined;
  const daemon = await runCheck('daemon', () =>
    checkThroughDaemon(home).catch((error) => {
      if (error instanceof SaidsoError) failure = error;
      throw error;
    }),
  );
  const permissions = await runCheck('home', () => checkPermissions(home));
  const setups = await Promise.all(AGENTS.map((agent) => runCheck(agent, () => checkSetup(agent, home, env))));
  return [...daemon, ...permissions, checkSandbox(home, env, failure), checkTmux(env), ...setups.flat()];
}
