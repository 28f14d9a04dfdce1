// The limits and settings that child processes inherit, and whether a daemon can give a caller's workers what the caller has.

/** In the order of Linux's RLIMIT numbers. */
export const RESOURCES = [
  'CPU time',
  'file size',
  'data size',
  'stack size',
  'core size',
  'resident size',
  'processes',
  'open files',
  'locked memory',
  'address space',
] as const;

export type Resource = (typeof RESOURCES)[number];

/** Null means unlimited. */
export interface Limit {
  soft: number | null;
  hard: number | null;
}

/** What a process can set for itself, within its own limits. */
export interface Settings {
  umask: number;
  niceness: number;
  /** By RLIMIT number. */
  limits: Limit[];
  /** The CPU affinity, as a mask in hex. */
  processors: string;
  oomScoreAdjustment: number;
}

export interface ProcessLimits extends Settings {
  /** The id of each kind of namespace that the kernel will show us. */
  namespaces: Record<string, string>;
  /** The process can never gain privileges, as under seccomp, Landlock or bubblewrap. */
  isRestricted: boolean;
  /** The effective capabilities, as a mask in hex. */
  capabilities: string;
}

/** The resources whose soft limit counts too. It applies to the daemon's own work, so a low one could lose workers' reports. */
const SOFT_LIMIT_COUNTS: readonly Resource[] = ['CPU time', 'file size', 'data size', 'address space'];

function isLower(limit: number | null | undefined, other: number | null | undefined): boolean {
  return (limit ?? Number.POSITIVE_INFINITY) < (other ?? Number.POSITIVE_INFINITY);
}

function lacksSome(mask: string, other: string): boolean {
  return (BigInt(`0x${other}`) & ~BigInt(`0x${mask}`)) !== 0n;
}

/** The ways in which `own` is worse than `other`, apart from its namespaces. */
export function shortfalls(own: ProcessLimits, other: ProcessLimits): string[] {
  const limits = RESOURCES.filter((resource, at) => {
    const [mine, theirs] = [own.limits[at], other.limits[at]];
    return isLower(mine?.hard, theirs?.hard) || (SOFT_LIMIT_COUNTS.includes(resource) && isLower(mine?.soft, theirs?.soft));
  });
  return [
    own.niceness > other.niceness && `runs at niceness ${own.niceness}`,
    limits.length > 0 && `has lower limits (${limits.join(', ')})`,
    own.isRestricted && !other.isRestricted && 'can never gain privileges, as in a sandbox',
    lacksSome(own.capabilities, other.capabilities) && 'has fewer capabilities',
    lacksSome(own.processors, other.processors) && 'may use fewer processors',
  ].filter((shortfall) => shortfall !== false);
}

/** The kinds of namespace that `own` shares with nobody in the lineage. Outside a sandbox, each is shared with some ancestor. */
export function unsharedNamespaces(own: ProcessLimits, lineage: readonly ProcessLimits[]): string[] {
  return Object.keys(own.namespaces).filter((kind) => {
    const known = lineage.flatMap(({ namespaces }) => namespaces[kind] ?? []);
    return known.length > 0 && !known.includes(own.namespaces[kind] as string);
  });
}

/** Whether the first process of a lineage has left a namespace that one of its ancestors is in. */
export function isSandboxed([own, ...ancestors]: readonly ProcessLimits[]): boolean {
  return own !== undefined && ancestors.some((ancestor) => unsharedNamespaces(own, [ancestor]).length > 0);
}

/** Why a daemon could not give a caller's workers what the caller has. `lineage` is the caller, then its ancestors. */
export function flawsFor(daemon: ProcessLimits, lineage: readonly ProcessLimits[]): string[] {
  const apart = unsharedNamespaces(daemon, lineage);
  return [
    ...(lineage[0] ? shortfalls(daemon, lineage[0]) : []),
    ...(apart.length > 0 ? [`is in a sandbox (namespaces: ${apart.join(', ')})`] : []),
  ];
}

/** The settings for a caller's worker. Node raises its own limit on open files, so the original limit is read from its parent. */
export function settingsOf(caller: ProcessLimits, parentOfNode: ProcessLimits | undefined): Settings {
  const { umask, niceness, processors, oomScoreAdjustment } = caller;
  const limits = caller.limits.map((limit, at) => {
    const given = RESOURCES[at] === 'open files' ? parentOfNode?.limits[at]?.soft : undefined;
    return isLower(given, limit.soft) ? { ...limit, soft: given as number } : limit;
  });
  return { umask, niceness, limits, processors, oomScoreAdjustment };
}
