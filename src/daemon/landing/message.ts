// The message of the commit that a task lands as.

import { LIMITS } from '../../../protocol/limits.ts';
import { trailersFor } from '../../git/shared-work.ts';
import { oneLine } from '../../text/describe.ts';
import { escapeBlock, escapeLine } from '../../text/escape.ts';
import { salvageText } from '../../text/salvage.ts';

export interface Words {
  name: string;
  title: string | undefined;
  text: string;
  summary: string;
  /** The reviewer that approved the work. */
  approver?: string | undefined;
}

const COLUMNS = 72;
/** commitlint's usual rules refuse a longer line. */
const LONGEST_LINE = 100;
const CHECK_BYTES = 500;

/** Lines that git or saidso would read as a trailer of saidso's, or as the end of the message. */
const MEANINGFUL = /^(?=[^\S\n]*(saidso-[\w-]+[^\S\n]*:|---(\s|$)|diff -|Index: |\S -+ >8))/gim;

/** Once the branch was pushed, these would turn its CI off. */
const SKIPS_CI = /\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]/gi;

function asText(text: string): string {
  return escapeBlock(text).replace(MEANINGFUL, '> ').replace(SKIPS_CI, '($1)');
}

/** The first line that has words, cut at a word. */
export function subjectFrom(text: string): string {
  const characters = [
    ...asText(
      /\S[^\r\n]*/
        .exec(text)?.[0]
        .slice(0, 4 * COLUMNS)
        .toWellFormed()
        .replace(/\s+/g, ' ')
        .trim() ?? '',
    ),
  ];
  if (characters.length <= COLUMNS) return characters.join('');
  const end = characters.lastIndexOf(' ', COLUMNS);
  return characters.slice(0, end > 0 ? end : COLUMNS).join('');
}

function paragraph(text: string): string {
  const lines = escapeBlock(salvageText(text.trim(), LIMITS.commitTextBytes)).split('\n');
  const wrapped = lines.map((line) =>
    (line.length > LONGEST_LINE ? line.replace(/(.{1,72}|\S+)(\s+|$)/g, '$1\n') : line).trimEnd(),
  );
  return asText(wrapped.join('\n'));
}

/** `group` has several tasks if the last resolved a clash between the others. `checks` are the lines that must pass before it lands. */
export function messageFor(group: Words[], checks: string[], candidates: string[]): string {
  const last = group.at(-1) as Words;
  const subject = subjectFrom(last.title ?? '') || subjectFrom(last.text) || last.name;
  const body = group
    .flatMap(({ text, summary }) => [paragraph(text), paragraph(summary)])
    .filter((each) => each && each !== subject);
  const trailers = [
    ...group.map(({ name }) => `Saidso-Task: ${name}`),
    ...new Set(checks.map((line) => `Saidso-Check: ${escapeLine(oneLine(salvageText(line, CHECK_BYTES)))}`)),
    ...group.flatMap(({ approver }) => (approver ? `Saidso-Review: ${approver}` : [])),
    trailersFor(candidates),
  ];
  return [subject, ...body, trailers.filter(Boolean).join('\n')].join('\n\n');
}
