// The top of `status`: what needs a person, each with commands that work in the reader's pane.

import type { Status } from '../../../protocol/methods/status.ts';
import type { Need, Remedy } from '../../../protocol/needs.ts';
import { needsIn, situationOf } from '../../rules/needs.ts';
import { describeNeed, remedyCommand, subjectOf } from '../../text/needs.ts';
import { command, spell } from './commands.ts';
import { paint } from './style.ts';
import { clip } from './table.ts';

/** A report that named no dispatch belongs to no run. Whoever is in any run may accept it. */
export function needsOfStatus(status: Status): Need[] {
  const anyRun = status.yours[0] ?? status.joins[0]?.run ?? '';
  return needsIn(situationOf(status)).map((need) => ({ ...need, run: need.run || anyRun }));
}

/** `isDefaultRun` says that the status is of the caller's newest run. Joining another would change what a bare name means. */
export function remedyLine({ run, joins }: Status, isDefaultRun: boolean, need: Need, remedy: Remedy): string {
  return spell(remedyCommand(need, remedy, isDefaultRun && need.run === run?.id && joins.length === 0));
}

/** A reader who is not in a run is first shown `run join`. A reader who cannot join the run is shown no commands. */
export function headlineLines(
  status: Status,
  needs: Need[],
  { width, isDefaultRun }: { width: number; isDefaultRun: boolean },
): string[] {
  const joined = new Set<string>();
  return needs.flatMap((need) => {
    const join = status.joins.find(({ run }) => run === need.run);
    const commands =
      join || status.yours.includes(need.run)
        ? need.remedies.map((remedy) => remedyLine(status, isDefaultRun, need, remedy))
        : [];
    if (join && !joined.has(join.run) && need.type !== 'coordinator_lost') {
      commands.unshift(command('run join', join.run, join.pin ? ['--pin', String(join.pin)] : []));
      joined.add(join.run);
    }
    return [paint('yellow', clip(`! ${subjectOf(need)} ${describeNeed(need)}`, width)), ...commands.map((each) => `    ${each}`)];
  });
}
