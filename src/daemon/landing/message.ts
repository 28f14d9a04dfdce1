// Builds the commit message for a task that lands.

import { LIMITS } from '../../../protocol/limits.ts';
import { trailersFor } from '../../git/shared-work.ts';
import { oneLine } from '../../text/describe.ts';
import { escapeBlock, escapeLine } from '../../text/escape.ts';
import { salvageText } from '../../text/salvage.ts';

export interface MessageParts {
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

/** Matches lines that would be read as a saidso trailer, or that git would take for the end of the message. */
const RESERVED_LINE = /^(?=[^\S\n]*(saidso-[\w-]+[^\S\n]*:|---(\s|$)|diff -|Index: |\S -+ >8))/gim;

/** Markers such as `[skip ci]`, which would turn off CI when the branch is pushed. */
const SKIPS_CI = /\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]/gi;

function escapeMessage(text: string): string {
  return escapeBlock(text).replace(RESERVED_LINE, '> ').replace(SKIPS_CI, '($1)');
}

/** The first line that is not blank, cut at a word boundary. */
export function subjectFrom(text: string): string {
  const characters = [
    ...escapeMessage(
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
  return escapeMessage(wrapped.join('\n'));
}

/**
 * `group` has several tasks if the last one resolved a clash between the others. `checks` are the check commands. The trailers
 * name the candidates, so that saidso still recognises the work after the user has rebased.
 */
export function messageFor(group: MessageParts[], checks: string[], candidates: string[]): string {
  const last = group.at(-1) as MessageParts;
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
