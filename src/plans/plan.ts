// What passes between the daemon and the process that reads a plan.
import type { ErrorData } from '../../protocol/errors.ts';
import type { RunOptions } from '../../protocol/run-terms.ts';
import type { TaskSpec } from '../../protocol/tasks.ts';

/** `file` and `cwd` are absolute. Relative paths in `text` are resolved against `cwd`. */
export type PlanSource = { file: string } | { text: string; cwd: string };

export interface PlannedTask {
  spec: TaskSpec;
  line: number;
  /** Where each key was written, which may be in `defaults` or under an anchor. */
  lines: Partial<Record<keyof TaskSpec, number>>;
  /** The line of each name in `spec.after`, if that was written as a list. */
  afterLines: number[];
}

export interface Plan {
  /** The plan's name in error messages. */
  source: string;
  options: RunOptions;
  tasks: PlannedTask[];
}

export interface ReaderRequest {
  source: PlanSource;
  /** The caller's HOME. */
  home: string | undefined;
}

/** One line of the reader's output. Tasks come one to a line, so that the daemon never parses much at once. */
export type ReaderReply = { task: PlannedTask } | { end: RunOptions } | { error: ErrorData };

export function nameOf(source: PlanSource): string {
  return 'file' in source ? source.file : 'The plan';
}
