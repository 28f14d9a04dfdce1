import type { Method } from '../../../protocol/methods.ts';
import type { Handlers } from '../rpc/call.ts';
import { agentHandlers } from './agents.ts';
import { briefHandlers } from './briefs.ts';
import { daemonHandlers } from './daemon.ts';
import { dispatchHandlers } from './dispatches.ts';
import { eventHandlers } from './events.ts';
import { linkHandlers } from './links.ts';
import { mailHandlers } from './mail.ts';
import { questionHandlers } from './questions.ts';
import { relayHandlers } from './relay.ts';
import { reportHandlers } from './reports.ts';
import { runHandlers } from './runs.ts';
import { statusHandlers } from './status.ts';
import { workerHandlers } from './workers.ts';

export const HANDLERS: Handlers<Method> = {
  ...agentHandlers,
  ...briefHandlers,
  ...daemonHandlers,
  ...dispatchHandlers,
  ...eventHandlers,
  ...linkHandlers,
  ...mailHandlers,
  ...questionHandlers,
  ...relayHandlers,
  ...reportHandlers,
  ...runHandlers,
  ...statusHandlers,
  ...workerHandlers,
};
