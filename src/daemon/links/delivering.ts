// An order to a worker behind a link returns once that host has it, as an order to a worker here does.
import type { Method, Result } from '../../../protocol/methods.ts';
import type { Store } from '../../store/store.ts';
import type { Call, Handlers } from '../call.ts';
import { DELIVERY_MS, uplinkTo, whenDelivered } from './remote-workers.ts';

const ORDERING = ['dispatch', 'retry', 'abandon', 'accept', 'stop', 'reply', 'tell', 'release'] as const;

type Ordering = (typeof ORDERING)[number];

function workersIn(result: Result<Ordering>, { messages, dispatches }: Store): (string | undefined)[] {
  if ('dispatch' in result) return [result.dispatch.workerId];
  if ('question' in result) return [dispatches.find(result.question.dispatch)?.workerId];
  return 'messages' in result ? result.messages.map(({ id }) => messages.find(id)?.workerId) : [result.worker.id];
}

async function withDelivery<T extends Result<Ordering>>(call: Call, result: T): Promise<T> {
  const { links, store } = call.daemon;
  const workers = workersIn(result, store).flatMap((id) => store.workers.find(id ?? '') ?? []);
  const late: (string | null)[] = [];
  for (const [peerId, host] of new Map(workers.map(({ peerId, host }) => [peerId, host]))) {
    if (peerId === null || !links.find(peerId)) continue;
    const { isUp } = await uplinkTo(call, peerId);
    if (!(await whenDelivered(call, peerId, isUp ? DELIVERY_MS : 0))) late.push(host);
  }
  if (late.length === 0) return result;
  const warnings = [result.warning, `This is queued for ${late.join(', ')}, and arrives when the link is back.`];
  return { ...result, warning: warnings.filter(Boolean).join('\n') };
}

export function awaitingDelivery(handlers: Handlers<Method>): Handlers<Method> {
  const awaiting = <M extends Ordering>(method: M): Handlers<Method>[M] =>
    (async (call: Call, params: never) => withDelivery(call, await handlers[method](call, params))) as Handlers<Method>[M];
  return { ...handlers, ...Object.fromEntries(ORDERING.map((method) => [method, awaiting(method)])) };
}
