import type { Method } from '../../../protocol/methods.ts';
import type { Handlers } from '../rpc/call.ts';
import { agentHandlers } from './agents.ts';
import { briefHandlers } from './briefs.ts';
import { closeHandlers } from './close.ts';
import { daemonHandlers } from './daemon.ts';
import { dispatchHandlers } from './dispatches.ts';
import { eventHandlers } from './events.ts';
import { linkHandlers } from './links.ts';
import { mailHandlers } from './mail.ts';
import { outputHandlers } from './output.ts';
import { questionHandlers } from './questions.ts';
import { relayHandlers } from './relay.ts';
import { relayCodeHandlers } from './relay-code.ts';
import { reportHandlers } from './reports.ts';
import { restartHandlers } from './restart.ts';
import { runReportHandlers } from './run-report.ts';
import { runHandlers } from './runs.ts';
import { statusHandlers } from './status.ts';
import { taskHandlers } from './tasks.ts';
import { workerHandlers } from './workers.ts';
import { worktreeHandlers } from './worktrees.ts';

export const HANDLERS: Handlers<Method> = {
  ...agentHandlers,
  ...briefHandlers,
  ...closeHandlers,
  ...daemonHandlers,
  ...dispatchHandlers,
  ...eventHandlers,
  ...linkHandlers,
  ...mailHandlers,
  ...outputHandlers,
  ...questionHandlers,
  ...relayHandlers,
  ...relayCodeHandlers,
  ...reportHandlers,
  ...restartHandlers,
  ...runHandlers,
  ...runReportHandlers,
  ...statusHandlers,
  ...taskHandlers,
  ...workerHandlers,
  ...worktreeHandlers,
};
