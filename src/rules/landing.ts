// Chooses the next step of a branch's landing queue. Only stored facts count, so a crash changes no decision.
// Waiting work is checked in batches. A failed batch is bisected until one task is left. That task is blamed only if it fails
// twice alone on the tip, and the failure is not the tip's own.

import { LIMITS } from '../../protocol/limits.ts';
import type { Exit } from '../../protocol/objects.ts';

/** A check, or a commit hook, that did not pass. */
export interface CheckFailure {
  /** The same for every run of one check. */
  key: string;
  /**
   * - `message`: the commit-msg hook, which concerns only one commit.
   * - `own`: a check that only the task being landed has, when only other tasks' commits have come since that task began. It may
   * need the task's files.
   * - `shared` and `hook`: any other check, and the pre-commit hook. Both are expected to pass on the branch as it is.
   */
  kind: 'own' | 'shared' | 'hook' | 'message';
  /** The task that owns the check, if that task is not confined but the check ran confined because the work being landed is. */
  freeFor?: string | undefined;
  line: string;
  exit: Exit | null;
  tail: string;
  /** Why the check has no exit status, or never ran. */
  reason: string | null;
}

/** One run of the checks. */
export interface Build {
  id: string;
  /** The branch's tip at the time. */
  tip: string;
  /**
   * - `work`: the members, committed on the tip.
   * - `rest`: what remains of a failed build after its first members have landed.
   * - `tip` and `base`: a probe, which runs one failed check without the work, on the tip or on its one member's base.
   */
  subject: 'work' | 'rest' | 'tip' | 'base';
  /** The entries that the build was asked to include. */
  offered: string[];
  /** The entries that the build does include. An entry that clashes with an earlier member is left for a later build. */
  members: string[];
  state: 'running' | 'passed' | 'failed' | 'moving';
  failure?: Pick<CheckFailure, 'key' | 'kind'> | undefined;
}

/** Work that waits to land. */
export interface QueueEntry {
  id: string;
  /** The entries that must land first. */
  follows: string[];
  /** Only entries with the same terms share a batch. */
  terms: string;
  /**
   * Why the entry cannot be tried yet: the tip fails its check too, the user's checkout is in the way, or another entry is
   * blocked.
   */
  blockedBy?: 'tip' | 'obstacle' | 'entry' | undefined;
  /** The tip with which the entry last clashed. */
  clashedWith?: string | undefined;
  sendBacks: number;
  files(): string[];
}

/** A task that has been sent back, and has not returned. */
export interface SentBackTask {
  sendBacks: number;
  files: string[];
}

export interface QueueFacts {
  tip: string;
  /** Oldest first, and each after those that it follows. */
  entries: QueueEntry[];
  builds: Build[];
  sentBackTasks: SentBackTask[];
}

export type Step =
  | { do: 'move'; build: string }
  | { do: 'build'; ids: string[] }
  /** These three concern the check that failed in `build`. `blame` faults the entry, and `excuse` faults the tip. */
  | { do: 'probe'; id: string; build: string; on: 'tip' | 'base' }
  | { do: 'blame' | 'excuse'; id: string; build: string }
  /** A free send-back does not count towards the task's limit. */
  | { do: 'send_back'; id: string; isFree: boolean }
  | { do: 'defer'; id: string; behind: string }
  | { do: 'wait' };

/** A single failure may be a flake, so no verdict rests on one. */
const FAILURES_FOR_VERDICT = 2;

/** Decides whether one entry, tried alone on the tip, is at fault. */
function judge(id: string, builds: Build[]): Step {
  const isAlone = ({ members }: Build): boolean => members.length === 1 && members[0] === id;
  const failures = builds.filter((build) => build.subject === 'work' && build.state === 'failed' && isAlone(build));
  const last = failures.at(-1);
  if (!last?.failure || failures.length < FAILURES_FOR_VERDICT) return { do: 'build', ids: [id] };
  const [{ key, kind }, about] = [last.failure, { id, build: last.id }];
  const verdictOn = (subject: 'tip' | 'base'): 'passes' | 'fails' | undefined => {
    const probes = builds.filter(
      (build) => build.subject === subject && build.failure?.key === key && (subject === 'tip' || isAlone(build)),
    );
    if (probes.some(({ state }) => state === 'passed')) return 'passes';
    return probes.length >= FAILURES_FOR_VERDICT ? 'fails' : undefined;
  };
  if (kind === 'message' || verdictOn('tip') === 'passes') return { do: 'blame', ...about };
  if (!verdictOn('tip')) return { do: 'probe', on: 'tip', ...about };
  if (kind !== 'own') return { do: 'excuse', ...about };
  // If the check also fails on the task's base, it needs the task's files, so its failure on the tip does not fault the tip.
  if (!verdictOn('base')) return { do: 'probe', on: 'base', ...about };
  return { do: verdictOn('base') === 'fails' ? 'blame' : 'excuse', ...about };
}

/** The next batch: the first candidate that is free to go, and the later candidates with the same terms. */
function batchOf(candidates: QueueEntry[], all: QueueEntry[]): string[] {
  const [waiting, batch] = [new Set(all.map(({ id }) => id)), new Set<string>()];
  let batchTerms: string | undefined;
  for (const { id, follows, terms } of candidates) {
    if (follows.some((each) => waiting.has(each) && !batch.has(each))) continue;
    batchTerms ??= terms;
    if (terms === batchTerms && batch.size < LIMITS.landingBatch) batch.add(id);
  }
  return [...batch];
}

/**
 * Selects the entries that are ready to be tried, and those that clash with the tip and are due to be sent back. Tasks that share
 * files are sent back one at a time, or each would clash again with the one before.
 */
function partitionEntries({ tip, entries, sentBackTasks }: QueueFacts): { ready: QueueEntry[]; clashing: QueueEntry[] } {
  const taken = new Set(sentBackTasks.flatMap(({ files }) => files));
  const open = entries.filter(({ blockedBy }) => !blockedBy);
  // From its second send-back a task reserves its files, so that other work cannot overtake it until its send-backs run out.
  const isOvertaken = ({ sendBacks }: SentBackTask | QueueEntry): boolean => sendBacks > 1;
  const sentBackFiles = sentBackTasks.filter(isOvertaken).flatMap(({ files }) => files);
  const reserved = new Set([...sentBackFiles, ...open.filter(isOvertaken).flatMap((entry) => entry.files())]);
  const [ready, clashing]: [QueueEntry[], QueueEntry[]] = [[], []];
  for (const entry of open) {
    if (entry.clashedWith === undefined) {
      if (isOvertaken(entry) || !touches(entry, reserved)) ready.push(entry);
    } else if (!touches(entry, taken)) {
      (entry.clashedWith === tip ? clashing : ready).push(entry);
      for (const file of entry.files()) taken.add(file);
    }
  }
  const aboutToLand = new Set(clashing.length > 0 ? ready.flatMap((entry) => entry.files()) : []);
  return { ready, clashing: clashing.filter((entry) => !touches(entry, aboutToLand)) };
}

function touches(entry: QueueEntry, files: Set<string>): boolean {
  return files.size > 0 && entry.files().some((file) => files.has(file));
}

/**
 * A task that is sent back while blocked work touches its files will clash again once that work lands, so it waits. But if the
 * tip blocks that work, this task may be the one that fixes the tip. It then goes back, and only its first send-back counts.
 */
function stepForClash(clashing: QueueEntry, entries: QueueEntry[]): Step {
  const [{ id, sendBacks }, files] = [clashing, new Set(clashing.files())];
  const blockedBy = (cause: QueueEntry['blockedBy']): QueueEntry | undefined =>
    entries.find((entry) => entry.blockedBy === cause && touches(entry, files));
  const behind = blockedBy('obstacle');
  if (behind) return { do: 'defer', id, behind: behind.id };
  return { do: 'send_back', id, isFree: sendBacks > 0 && blockedBy('tip') !== undefined };
}

export function nextStep(facts: QueueFacts): Step {
  const { tip, entries } = facts;
  const builds = facts.builds.filter((build) => build.tip === tip && build.state !== 'running');
  const { ready, clashing } = partitionEntries(facts);
  const viable = entries.filter((entry) => entry.blockedBy === 'tip' || ready.includes(entry));
  const holdsOnly = (some: QueueEntry[]) => (build: Build) => build.members.every((id) => some.some((entry) => entry.id === id));

  const passed = builds.filter(({ subject, state }) => subject === 'work' && state === 'passed').find(holdsOnly(viable));
  if (passed) return { do: 'move', build: passed.id };
  if (clashing[0]) return stepForClash(clashing[0], entries);

  const batch = batchOf(ready, entries);
  const failed = builds.filter(({ state }) => state === 'failed');
  if (failed.some(({ subject }) => subject === 'tip')) {
    // Bisecting is useless if the tip itself fails. Try all the work together, which may fix the tip, and then each task alone.
    const together = batchOf(viable, entries);
    const isTried = failed.some(({ offered }) => together.every((id) => offered.includes(id)));
    const isNew = batch.some((id) => !failed.some(({ offered }) => offered.includes(id)));
    if (together.length > 1 && isNew && !isTried) return { do: 'build', ids: together };
    return batch[0] ? judge(batch[0], builds) : { do: 'wait' };
  }

  // Bisect: the shortest failed batch holds the first task that breaks the checks. Its first half lands if it passes.
  const [suspects] = failed
    .filter(({ subject }) => subject === 'work' || subject === 'rest')
    .filter(holdsOnly(ready))
    .map(({ members }) => members)
    .sort((a, b) => a.length - b.length);
  if (suspects?.length === 1) return judge(suspects[0] as string, builds);
  const ids = suspects ? suspects.slice(0, suspects.length >> 1) : batch;
  return ids.length > 0 ? { do: 'build', ids } : { do: 'wait' };
}

/** The failed builds that still apply after `landed` has moved the branch to `tip`, each reduced to its remaining members. */
export function afterMove<B extends Build>(builds: B[], landed: string[], tip: string): B[] {
  return builds
    .filter(({ state, members }) => state === 'failed' && members.length > landed.length)
    .filter(({ members }) => landed.every((id, at) => members[at] === id))
    .map((build) => ({ ...build, tip, subject: 'rest', offered: [], members: build.members.slice(landed.length) }));
}
