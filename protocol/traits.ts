// What the daemon, the client and the MCP server each need to know about a method. It is declared once, beside its schemas.
// This file loads no zod, so that a worker's command can use it.

export interface Traits {
  /** The client adds a request id to a method that `changes` state. One that `refreshes` state is safe to repeat without. */
  effect: 'reads' | 'changes' | 'refreshes';
  /** The method blocks: always, or only if the param named by `when` is given. It waits `timeoutMs`, or else `defaultMs`. */
  blocks?: { when?: string; defaultMs?: number };
  /** Who gets the method as an MCP tool. A method that starts a process must never be for `workers`. */
  mcp?: 'workers' | 'coordinators';
  /** The method is useless in a home where the caller has no task. */
  needsTask?: true;
  /** The call carries a report, which must not be lost even if the call fails. */
  isReport?: true;
  /** The client sends the call at once, and checks whether the daemon should be replaced only if the call fails. */
  skipsReview?: true;
}

export function isBlocking({ blocks }: Traits, params: Record<string, unknown>): boolean {
  return blocks !== undefined && (blocks.when === undefined || (params[blocks.when] ?? false) !== false);
}
