// The traits of the method table, for programs that must not load zod. `npm run generate` writes traits.json.
import type { Method } from './methods.ts';
import table from './traits.json' with { type: 'json' };
import type { Traits } from './traits.ts';

export const TRAITS = table as Record<Method, Traits>;

/** An unknown method counts as a change, because a program may call a newer daemon's method by name. */
export function traitsOf(method: string): Traits {
  return Object.hasOwn(TRAITS, method) ? TRAITS[method as Method] : { effect: 'changes' };
}

/** The methods that an agent gets as MCP tools. A coordinator gets the workers' too. */
export function toolsFor(audience: 'workers' | 'coordinators'): Method[] {
  return (Object.keys(TRAITS) as Method[]).filter((name) => TRAITS[name].mcp === 'workers' || TRAITS[name].mcp === audience);
}
