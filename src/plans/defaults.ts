// Lays a task's own keys over the defaults.
import type { TaskKey } from './keys.ts';
import type { Names, Settings } from './values.ts';

/** A task that sets the first does not inherit the others. */
const REPLACES: [TaskKey, TaskKey[]][] = [
  ['task', ['task-file']],
  ['task-file', ['task']],
  ['command', ['agent', 'args']],
  ['agent', ['command']],
  ['background', ['split', 'tmux-session']],
  ['split', ['background', 'tmux-session']],
  ['tmux-session', ['background', 'split']],
  ['host', ['split']],
];

/** The first is inherited only by a task that has the second. */
const COMPANIONS: [TaskKey, TaskKey][] = [
  ['args', 'agent'],
  ['coordinator', 'agent'],
  ['check-timeout', 'check'],
  ['check-attempts', 'check'],
  ['setup-timeout', 'setup'],
  ['base', 'worktree'],
];

/** Every setting in the result has a value. */
export function withDefaults(name: string, own: Settings, defaults: Settings): Settings {
  const inherited = new Map(defaults);
  for (const [key, replaced] of REPLACES) {
    if (own.get(key)?.value !== undefined) for (const other of replaced) inherited.delete(other);
  }
  const defaultAgent = defaults.get('agent')?.value;
  if (defaultAgent !== undefined) {
    // Beside an agent, a command is that agent's arguments.
    if (own.has('agent') || own.has('args')) inherited.delete('command');
    // One agent's arguments mean nothing to another.
    if (own.has('agent') && own.get('agent')?.value !== defaultAgent) inherited.delete('args');
  }
  // The tasks that all others wait for would otherwise wait for themselves, or for one another.
  if ((defaults.get('after')?.value as Names | undefined)?.has(name)) inherited.delete('after');

  const settings = new Map([...inherited, ...own]);
  for (const [key, { value }] of settings) if (value === undefined) settings.delete(key);
  for (const [companion, principal] of COMPANIONS) {
    if (!settings.has(principal) && !own.has(companion)) settings.delete(companion);
  }
  return settings;
}
