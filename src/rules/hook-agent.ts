// Finds which agent ran a hook: the worker's own agent, or a nested agent that the worker ran as a command.
import { AGENTS } from '../../protocol/agents.ts';
import { type Ancestor, type Chain, commandWords, isShell } from './process.ts';

// On a Mac, login stays above the shell of each terminal.
const LAUNCHER =
  /^(login|su|sudo|doas|runuser|caffeinate|env|timeout|nice|nohup|time|script|npm|npx|pnpm|yarn|bunx|volta|mise|direnv)$/;
// The kernel truncates a long command line, at a point that depends on the length of the program's path.
const COMPARED_CHARACTERS = 1000;

export function isLauncher(process: Ancestor): boolean {
  return isShell(process) || LAUNCHER.test(commandWords(process)[0]);
}

/**
 * Whether the parent only launches the child. A shim or a wrapper keeps the child in its own process group.
 * A parent that is named like an agent counts as a shim only if it passes its arguments on unchanged.
 */
function isWrapperOf(parent: Ancestor, child: Ancestor): boolean {
  if (isLauncher(parent)) return true;
  if (parent.group !== child.group) return false;
  const [program, ...args] = commandWords(parent);
  const gist = (words: string[]): string => words.join('\0').slice(0, COMPARED_CHARACTERS);
  return !(AGENTS as readonly string[]).includes(program) || gist(args) === gist(commandWords(child).slice(1));
}

/** The agent that ran the hook at `chain[0]`, if that agent is `top` or was launched by `top`. Undefined for a nested agent. */
export function ownAgent(chain: Chain, top: Ancestor): Ancestor | undefined {
  const line = chain.slice(1, chain.indexOf(top) + 1);
  const at = line.findIndex((process) => !isLauncher(process));
  if (at === -1) return top;
  const descent = line.slice(at);
  return descent.slice(1).every((parent, below) => isWrapperOf(parent, descent[below] as Ancestor)) ? line[at] : undefined;
}
