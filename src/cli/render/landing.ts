// Describes landings, and the result of a merge.

import type { Landing } from '../../../protocol/landing.ts';
import type { Result } from '../../../protocol/methods.ts';
import { oneLine } from '../../text/describe.ts';
import { plural } from '../../text/plural.ts';
import { spell } from './commands.ts';
import { indent, lines } from './style.ts';
import type { Cell } from './table.ts';

const LANDING_COLOURS = {
  queued: 'cyan',
  checking: 'cyan',
  landed: 'green',
  blocked: 'yellow',
  'sent back': 'yellow',
  'not landed': 'red',
} as const;
/** A pull request has to come from another branch than these. */
const TRUNKS = ['main', 'master'];

function short(commit: string): string {
  return commit.slice(0, 12);
}

function landingWord({ state, blocked, sentBack }: Landing): keyof typeof LANDING_COLOURS {
  if (blocked) return 'blocked';
  return state === 'failed' ? (sentBack ? 'sent back' : 'not landed') : state;
}

export function landingCell(landing: Landing | null | undefined): Cell {
  return landing ? { text: landingWord(landing), colour: LANDING_COLOURS[landingWord(landing)] } : '';
}

/** A landing's state and branch, without the reason. */
export function describeLanding(landing: Landing): string {
  const { branch, commit } = landing;
  const words = {
    queued: `queued for ${branch}`,
    checking: `checking on ${branch}`,
    landed: `landed on ${branch} ${commit ? `as ${short(commit)}` : 'with no commit'}`,
    blocked: `blocked from ${branch}`,
    'sent back': `sent back from ${branch}`,
    'not landed': `not landed on ${branch}`,
  };
  return words[landingWord(landing)];
}

/** A reason is a sentence, and then perhaps a check's output from its first failure on. */
export function briefReason({ reason }: Landing): string {
  return oneLine(reason?.split('\n', 2).join('\n') ?? '');
}

export function landingLine(landing: Landing): string {
  return `${describeLanding(landing)}${landing.reason ? `: ${briefReason(landing)}` : ''}`;
}

export function describeBatch(commit: string | null, checked: string | null | undefined): string {
  return !commit || !checked || checked === commit ? '' : `, checked only in a batch that ends at ${short(checked)}`;
}

function describeChecked({ merged, checked }: Result<'merge'>): string | false {
  const inside = new Set(merged.flatMap(({ commit }) => (commit && !checked.includes(commit) ? commit : []))).size;
  return (
    checked.length > 0 &&
    `The checks passed on ${checked.map(short).join(', ')}.${inside > 0 ? ' The commits before were not checked on their own.' : ''}`
  );
}

export function renderMerge(result: Result<'merge'>): string {
  const { commit, alreadyMerged, merged, left, checking } = result;
  if (merged.length + left.length === 0 && !checking) return 'Nothing is left to merge.';
  const names = merged.map(({ name }) => name).join(', ');
  return lines(
    merged.length > 0 && `${alreadyMerged ? 'already merged' : 'merged'} ${names}: HEAD is ${short(commit)}`,
    describeChecked(result),
    ...left.map(({ name, code, reason, next }) => `left ${name} (${code}):\n${indent(reason)}\nnext: ${oneLine(next)}`),
    checking && 'It is still in the queue, and goes on. To wait for it, run the same merge again.',
  );
}

/** The last lines of the results of a run with `land`. saidso never pushes, so they include the command to push. */
export function landLines(
  { branch, checkouts, left, inBatches }: NonNullable<Result<'results'>['land']>,
  landed: number,
  isOver: boolean,
): string[] {
  const summary = `${plural(landed, 'task')} landed on ${branch}${left > 0 ? `, and ${left} did not${isOver ? '' : ' yet'}` : ''}`;
  const push = (checkout: string): string => {
    const steps = [
      ...(isInside(checkout) ? [] : [['cd', checkout]]),
      ['git', 'push', '-u', 'origin', branch],
      ...(TRUNKS.includes(branch) ? [] : [['gh', 'pr', 'create', '--head', branch, '--fill']]),
    ];
    return `next: ${steps.map((words) => spell({ words })).join(' && ')}`;
  };
  const batches =
    inBatches > 0 ? [`${inBatches} of them landed inside a batch. Its last commit was checked, and theirs were not.`] : [];
  return [summary, ...batches, ...(isOver ? checkouts.map(push) : [])];
}

function isInside(checkout: string): boolean {
  return `${process.env.PWD}/`.startsWith(`${checkout}/`);
}
