// What the daemon, the client and the MCP server each need to know about a method. It is declared once, beside its schemas.
// This file loads no zod, so that a worker's command can use it.

export interface Traits {
  /** `changes` gets a request id from the client. `refreshes` is a change that is harmless twice. */
  effect: 'reads' | 'changes' | 'refreshes';
  /** It waits for something, always or `when` that param is given, for `timeoutMs` or else `defaultMs`. */
  blocks?: { when?: string; defaultMs?: number };
  /** Who gets it as a tool. A method that starts a process must never be for `workers`. */
  mcp?: 'workers' | 'coordinators';
  /** It means nothing in a home where the caller has no task. */
  needsTask?: true;
  /** It carries a report, which must not be lost whatever becomes of the call. */
  isReport?: true;
  /** The client sends it at once, and asks whether the daemon is fit only if it fails. */
  skipsReview?: true;
}

export function isBlocking({ blocks }: Traits, params: Record<string, unknown>): boolean {
  return blocks !== undefined && (blocks.when === undefined || (params[blocks.when] ?? false) !== false);
}
