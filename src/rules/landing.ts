// The next step of a branch's landing queue. It goes by what is stored, so a crash changes none of its decisions.

import { LIMITS } from '../../protocol/limits.ts';
import type { Exit } from '../../protocol/objects.ts';

/** A check, or a commit hook, that did not pass. */
export interface CheckFailure {
  /** The same for every run of one check. */
  key: string;
  /**
   * A `message` hook is about one commit alone. An `own` check belongs only to the task that is being landed, and may need its files:
   * only other tasks' commits have come since that began.
   * Any other check, and a pre-commit `hook`, is expected to pass on the branch as it is.
   */
  kind: 'own' | 'shared' | 'hook' | 'message';
  /** The task whose check it is, if that is not confined and the check ran confined for the work being landed. */
  freeFor?: string | undefined;
  line: string;
  exit: Exit | null;
  tail: string;
  /** Why it has no exit, or never ran. */
  reason: string | null;
}

/** One run of the checks. */
export interface Build {
  id: string;
  /** The branch's tip at the time. */
  tip: string;
  /**
   * `work` is its members, committed on the tip. `rest` is what is left of failed work whose first members have landed.
   * `tip` and `base` run one failed check without the work: on the tip, and where its one member began.
   */
  subject: 'work' | 'rest' | 'tip' | 'base';
  offered: string[];
  /** Those of `offered` that it holds. One that clashes with an earlier member is left for a later build. */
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
  /** It is not to be tried now: the tip fails its check too, something of the user's is in its way, or it is behind such an entry. */
  blockedBy?: 'tip' | 'obstacle' | 'entry' | undefined;
  /** The tip that it last clashed with. */
  clashedWith?: string | undefined;
  sendBacks: number;
  files(): string[];
}

/** A task that has been sent back, and has not returned. */
export interface Absentee {
  sendBacks: number;
  files: string[];
}

export interface QueueFacts {
  tip: string;
  /** Oldest first, and each after those that it follows. */
  entries: QueueEntry[];
  builds: Build[];
  absentees: Absentee[];
}

export type Step =
  | { do: 'move'; build: string }
  | { do: 'build'; ids: string[] }
  /** These three are about the check that failed in `build`. */
  | { do: 'probe'; id: string; build: string; on: 'tip' | 'base' }
  | { do: 'blame' | 'excuse'; id: string; build: string }
  | { do: 'send_back'; id: string }
  | { do: 'defer'; id: string; behind: string }
  | { do: 'wait' };

/** A single failure may be a flake, so no verdict rests on one. */
const FAILURES = 2;

/** Decides about one entry, as the only work on the tip. */
function judge(id: string, builds: Build[]): Step {
  const isAlone = ({ members }: Build): boolean => members.length === 1 && members[0] === id;
  const failures = builds.filter((build) => build.subject === 'work' && build.state === 'failed' && isAlone(build));
  const last = failures.at(-1);
  if (!last?.failure || failures.length < FAILURES) return { do: 'build', ids: [id] };
  const [{ key, kind }, about] = [last.failure, { id, build: last.id }];
  const verdictOn = (subject: 'tip' | 'base'): 'passes' | 'fails' | undefined => {
    const probes = builds.filter(
      (build) => build.subject === subject && build.failure?.key === key && (subject === 'tip' || isAlone(build)),
    );
    if (probes.some(({ state }) => state === 'passed')) return 'passes';
    return probes.length >= FAILURES ? 'fails' : undefined;
  };
  if (kind === 'message' || verdictOn('tip') === 'passes') return { do: 'blame', ...about };
  if (!verdictOn('tip')) return { do: 'probe', on: 'tip', ...about };
  if (kind !== 'own') return { do: 'excuse', ...about };
  // A check that also fails where the task began needs the task's files, so its failure on the tip shows no fault there.
  if (!verdictOn('base')) return { do: 'probe', on: 'base', ...about };
  return { do: verdictOn('base') === 'fails' ? 'blame' : 'excuse', ...about };
}

/** The entries that can be committed together with the first. */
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
 * Sorts the entries into those that can be tried, and those that clash with the tip and whose turn it is to be sent back.
 * Tasks that share files go back one after another, or each would clash again with the one before.
 */
function sortOut({ tip, entries, absentees }: QueueFacts): { ready: QueueEntry[]; clashing: QueueEntry[] } {
  const taken = new Set(absentees.flatMap(({ files }) => files));
  const open = entries.filter(({ blockedBy }) => !blockedBy);
  // Other work must not keep overtaking a task until that has no send-back left.
  const isOvertaken = ({ sendBacks }: Absentee | QueueEntry): boolean => sendBacks > 1;
  const keptAway = absentees.filter(isOvertaken).flatMap(({ files }) => files);
  const reserved = new Set([...keptAway, ...open.filter(isOvertaken).flatMap((entry) => entry.files())]);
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

export function nextStep(facts: QueueFacts): Step {
  const { tip, entries } = facts;
  const builds = facts.builds.filter((build) => build.tip === tip && build.state !== 'running');
  const { ready, clashing } = sortOut(facts);
  const hopeful = entries.filter((entry) => entry.blockedBy === 'tip' || ready.includes(entry));
  const holdsOnly = (some: QueueEntry[]) => (build: Build) => build.members.every((id) => some.some((entry) => entry.id === id));

  const passed = builds.filter(({ subject, state }) => subject === 'work' && state === 'passed').find(holdsOnly(hopeful));
  if (passed) return { do: 'move', build: passed.id };
  if (clashing[0]) {
    // A task that went back now would clash again, once the obstacle to other work on its files had gone.
    const [{ id }, files] = [clashing[0], new Set(clashing[0].files())];
    const behind = entries.find((entry) => entry.blockedBy === 'obstacle' && touches(entry, files));
    return behind ? { do: 'defer', id, behind: behind.id } : { do: 'send_back', id };
  }

  const batch = batchOf(ready, entries);
  const failed = builds.filter(({ state }) => state === 'failed');
  if (failed.some(({ subject }) => subject === 'tip')) {
    // On a tip that fails, a search would find nothing. All the work together may fix the tip, or else one task alone.
    const together = batchOf(hopeful, entries);
    const isTried = failed.some(({ offered }) => together.every((id) => offered.includes(id)));
    const isNew = batch.some((id) => !failed.some(({ offered }) => offered.includes(id)));
    if (together.length > 1 && isNew && !isTried) return { do: 'build', ids: together };
    return batch[0] ? judge(batch[0], builds) : { do: 'wait' };
  }

  // The first task that breaks the checks is in the shortest batch that has failed. Its first half is tried, and lands if it passes.
  const [suspects] = failed
    .filter(({ subject }) => subject === 'work' || subject === 'rest')
    .filter(holdsOnly(ready))
    .map(({ members }) => members)
    .sort((a, b) => a.length - b.length);
  if (suspects?.length === 1) return judge(suspects[0] as string, builds);
  const ids = suspects ? suspects.slice(0, suspects.length >> 1) : batch;
  return ids.length > 0 ? { do: 'build', ids } : { do: 'wait' };
}

/** What the earlier builds still show once the branch has moved to `tip`, by landing these entries. */
export function afterMove<B extends Build>(builds: B[], landed: string[], tip: string): B[] {
  return builds
    .filter(({ state, members }) => state === 'failed' && members.length > landed.length)
    .filter(({ members }) => landed.every((id, at) => members[at] === id))
    .map((build) => ({ ...build, tip, subject: 'rest', offered: [], members: build.members.slice(landed.length) }));
}
