// Codex gives its MCP servers only a few of its variables, and Gemini CLI none that looks secret. Workers need them all.

import { chainOf } from '../../identity/ancestry.ts';
import { Processes } from '../../identity/processes.ts';
import { selectKernel } from '../../identity/select.ts';
import { isLauncher } from '../../rules/hook-agent.ts';
import { isAgent } from '../../rules/process.ts';

/** Adds the variables of the agent that runs this server. Variables that the server already has are kept. */
export async function restoreEnvironment(): Promise<void> {
  const kernel = await selectKernel();
  const above = chainOf(new Processes(kernel), process.ppid, []);
  // An agent can make its environment unreadable. The shim that started it has the same variables.
  for (const each of above.slice(above.findIndex((ancestor) => !isLauncher(ancestor)))) {
    if (!isAgent(each)) return;
    const variables = Object.entries(kernel.environment(each.pid));
    for (const [name, value] of variables) process.env[name] ??= value;
    if (variables.length > 0) return;
  }
}
