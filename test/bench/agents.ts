import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { installAgents } from '../real-agents/install.ts';

const TITLES = { claude: 'Claude Code', codex: 'Codex CLI', gemini: 'Gemini CLI' };

/** The real agents, and their scripted model, run in a network namespace that has only loopback. */
export async function agents(bench) {
  const { bins, remove } = installAgents(['current']);
  bench.defer(remove);
  const asRoot = process.getuid() === 0 ? [] : ['--user', '--map-root-user'];
  const loopback = `${bench.need('ip', 'sudo apt-get install iproute2')} link set lo up && exec "$@"`;
  const timer = [process.execPath, ...process.execArgv, join(import.meta.dirname, 'shell-calls.ts')];
  const rows = [];
  for (const [agent, title] of Object.entries(TITLES)) {
    const args = [...asRoot, '--net', 'sh', '-c', loopback, 'sh', ...timer, agent, bins.current];
    const ms = JSON.parse((await promisify(execFile)(bench.need('unshare'), args)).stdout);
    rows.push([`A shell call of ${title}, ms`, ms.wired, 'without saidso', ms.alone]);
    if (ms.byCommand) rows.push(['The same with `SAIDSO_HOOKS=command`, ms', ms.byCommand, 'without saidso', ms.alone]);
  }
  return rows;
}
