// What the daemon, the client and the MCP server each need to know about a method. It is declared once, beside its schemas.
// This file loads no zod, so that a worker's command can use it.

/** What a daemon can do that the first release could not. An older daemon ignores unknown params, so callers check first. */
export const FEATURES = [
  'damaged_reports',
  'output',
  'close',
  'restart',
  'split',
  'operators',
  'far_pruning',
  'worktrees',
  'setup',
  'checks',
  'data',
  'notes',
  'tasks',
  'waking_mail',
] as const;

export type Feature = (typeof FEATURES)[number];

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
  /** What the daemon, and a far host that is to act on it, must have. */
  feature?: Feature;
  /** The features that are needed only when a param is given, by that param's name. */
  paramFeatures?: Record<string, Feature>;
}

type Given = Record<string, unknown>;

/** These params hold any JSON, so false and null count as given. */
const JSON_PARAMS = ['data', 'schema'];

export function isBlocking({ blocks }: Traits, params: Given): boolean {
  return blocks !== undefined && (blocks.when === undefined || (params[blocks.when] ?? false) !== false);
}

export function featuresNeeded({ feature, paramFeatures = {} }: Traits, params: Given): Feature[] {
  const isGiven = (param: string): boolean =>
    JSON_PARAMS.includes(param) ? params[param] !== undefined : (params[param] ?? false) !== false;
  const forParams = Object.entries(paramFeatures).filter(([param]) => isGiven(param));
  return [...(feature ? [feature] : []), ...forParams.map(([, needed]) => needed)];
}

/** `offered` is undefined for the first release, which lists none. */
export function missingFeature(needed: readonly Feature[], offered: readonly string[] = []): Feature | undefined {
  return needed.find((feature) => !offered.includes(feature));
}
