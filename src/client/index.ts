export { type ErrorCode, SaidsoError } from '../../protocol/errors.ts';
export type { Event, LogEntry } from '../../protocol/events.ts';
export type { Landing } from '../../protocol/landing.ts';
export type { ReportedTask, RunReport } from '../../protocol/methods/run-report.ts';
export type { Method, Params, Result } from '../../protocol/methods.ts';
export type { Need } from '../../protocol/needs.ts';
export type {
  Actor,
  Alarm,
  Check,
  Dispatch,
  Exit,
  Link,
  Message,
  Question,
  Refusal,
  Report,
  Run,
  Worker,
} from '../../protocol/objects.ts';
export type { Changes, Worktree } from '../../protocol/proof.ts';
export type { Outcome, State, TaskState } from '../../protocol/states.ts';
export type { Task, TaskSpec } from '../../protocol/tasks.ts';
export { reportAsJunit } from '../report/junit.ts';
export { type MarkdownOptions, reportAsMarkdown } from '../report/markdown.ts';
export { type CallOptions, type Client, type ConnectOptions, connect, type EventOptions } from './client.ts';
