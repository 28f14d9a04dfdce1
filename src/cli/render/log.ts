// The audit trail, with one line for each entry.

import type { LogEntry } from '../../../protocol/events.ts';
import type { Result } from '../../../protocol/methods.ts';
import { describeActor, oneLine } from '../../text/describe.ts';
import { lines, paint } from './style.ts';
import { clip } from './table.ts';

const SUMMARY_COLUMNS = 70;
/** These members mean nothing to a person, and would push the other facts out of the line. */
const HIDDEN_KEYS = ['taskDigest', 'claim'];

/** Every value that is set, as KEY=VALUE. Nested objects are flattened. */
function factsIn(detail: object): string[] {
  return Object.entries(detail).flatMap(([key, value]) => {
    if (HIDDEN_KEYS.includes(key) || value === null || value === '' || (value === 0 && key !== 'code')) return [];
    if (typeof value !== 'object') return `${key}=${value}`;
    const isList = Array.isArray(value) && value.length > 0 && value.every((item) => typeof item !== 'object');
    return isList ? `${key}=${value.join(',')}` : factsIn(value);
  });
}

function summaryOf({ report, question, refusal, ...rest }: LogEntry['detail']): string {
  const texts = ([report, question, refusal] as (Record<string, unknown> | string | undefined)[]).flatMap((each) =>
    typeof each === 'object' ? [each.outcome, each.code, each.summary ?? each.text] : [],
  );
  return clip(oneLine([...texts.filter(Boolean), ...factsIn(rest)].join(' ')), SUMMARY_COLUMNS);
}

export function renderLog({ entries }: Result<'log'>): string {
  const rows = entries.map(({ at, action, worker, actor, detail }) => {
    const by = `by ${actor ? describeActor(actor) : 'the daemon'}`;
    return [
      paint('dim', `${at.slice(0, 19)}Z`),
      action.padEnd(14),
      (worker ?? '-').padEnd(8),
      by,
      paint('dim', summaryOf(detail)),
    ]
      .join(' ')
      .trimEnd();
  });
  return lines(...rows);
}
