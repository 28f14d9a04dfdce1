import { expect, test } from 'vitest';
import { STATES } from '../../protocol/states.ts';
import { admitsCalls, nextState } from '../../src/rules/states.ts';

// Every cell of the table. A dot means that the input does not move the dispatch.
const GRID = `
                   starting      start_unknown ready        stopping     stop_unknown exited
called             ready         ready         .            .            .            .
start_timed_out    start_unknown .             .            .            .            .
reported_succeeded succeeded     succeeded     succeeded    .            succeeded    .
reported_failed    failed        failed        failed       .            failed       .
stop_signalled     stopping      stopping      stopping     .            stopping     .
stop_unsignalled   stop_unknown  stop_unknown  stop_unknown .            stop_unknown .
stop_unproven      .             .             .            stop_unknown .            .
exited             exited        exited        exited       stopped      stopped      .
rebound            .             .             .            .            .            ready
abandoned          abandoned     abandoned     abandoned    abandoned    abandoned    abandoned
accepted_succeeded succeeded     succeeded     succeeded    succeeded    succeeded    succeeded
accepted_failed    failed        failed        failed       failed       failed       failed`;

const [active, ...rows] = GRID.trim()
  .split('\n')
  .map((line) => line.trim().split(/ +/));

test.for(rows)('%s', ([input, ...expected]) => {
  expect(active.map((state) => nextState(state, input) ?? '.')).toEqual(expected);
  expect(['succeeded', 'failed', 'stopped', 'abandoned'].map((state) => nextState(state, input) ?? '.')).toEqual([
    '.',
    '.',
    '.',
    '.',
  ]);
});

test('four states admit calls', () => {
  expect(STATES.filter(admitsCalls)).toEqual(['starting', 'start_unknown', 'ready', 'stop_unknown']);
});
