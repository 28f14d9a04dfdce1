import type * as z from 'zod';
import { agentMethods } from './methods/agents.ts';
import { briefMethods } from './methods/briefs.ts';
import { closeMethods } from './methods/close.ts';
import { daemonMethods } from './methods/daemon.ts';
import { dispatchMethods } from './methods/dispatches.ts';
import { eventMethods } from './methods/events.ts';
import { linkMethods } from './methods/links.ts';
import { mailMethods } from './methods/mail.ts';
import { outputMethods } from './methods/output.ts';
import { questionMethods } from './methods/questions.ts';
import { relayMethods } from './methods/relay.ts';
import { relayCodeMethods } from './methods/relay-code.ts';
import { reportMethods } from './methods/reports.ts';
import { restartMethods } from './methods/restart.ts';
import { runReportMethods } from './methods/run-report.ts';
import { runMethods } from './methods/runs.ts';
import { statusMethods } from './methods/status.ts';
import { taskMethods } from './methods/tasks.ts';
import { workerMethods } from './methods/workers.ts';
import { worktreeMethods } from './methods/worktrees.ts';

/** Every method. Handlers, MCP tools, the client's types, traits.json and the OpenRPC document derive from this table. */
export const METHODS = {
  ...briefMethods,
  ...reportMethods,
  ...questionMethods,
  ...mailMethods,
  ...workerMethods,
  ...outputMethods,
  ...restartMethods,
  ...closeMethods,
  ...dispatchMethods,
  ...worktreeMethods,
  ...taskMethods,
  ...runMethods,
  ...runReportMethods,
  ...statusMethods,
  ...eventMethods,
  ...agentMethods,
  ...linkMethods,
  ...relayMethods,
  ...relayCodeMethods,
  ...daemonMethods,
};

export type Method = keyof typeof METHODS;
export type Params<M extends Method> = z.output<(typeof METHODS)[M]['params']>;
export type Result<M extends Method> = z.output<(typeof METHODS)[M]['result']>;
