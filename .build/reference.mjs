// Fills the marked places of docs/reference.md from the declarations of verbs, options, events, errors and limits.
import { ERRORS } from '../protocol/errors.ts';
import { event } from '../protocol/events.ts';
import { LIMITS } from '../protocol/limits.ts';
import { RUN_TERM_LIST } from '../protocol/run-terms.ts';
import { TASK_CAUSES } from '../protocol/states.ts';
import { EVERY_SCOPE, helpOf, TERMS } from '../protocol/terms.ts';
import { verbsByGroup } from '../src/cli/all-verbs.ts';
import { headlineOf } from '../src/cli/help.ts';
import { flagsFor, RUN_FLAGS } from '../src/cli/options.ts';
import { DEFAULT_TESTS } from '../src/conventions/tests.ts';
import { TASK_KEYS } from '../src/plans/keys.ts';
import { mebibytes } from '../src/text/bytes.ts';

const code = (text) => `\`${text}\``;
const row = (cells) => `| ${cells.map((cell) => String(cell).replaceAll('|', '\\|')).join(' | ')} |`;
const table = (heading, rows) => [heading, heading.map(() => '---'), ...rows].map(row).join('\n');

/** The options of tasks and runs have tables of their own. */
const SHARED_FLAGS = [flagsFor(EVERY_SCOPE), RUN_FLAGS];

function verbRow(verb) {
  const isOwn = ([flag, { help }]) => flag !== 'run' && !SHARED_FLAGS.some((flags) => flags[flag]?.help === help);
  const own = Object.entries(verb.options)
    .filter(isOwn)
    .map(([flag]) => code(`--${flag}`))
    .join(' ');
  return [`${code([verb.name, ...verb.operands].join(' '))} ${own}`.trim(), headlineOf(verb)];
}

function optionRow(key, help, terms) {
  const { placeholder } = terms.find((term) => term.key === key) ?? {};
  return [`${code(key)}${placeholder ? ` ${placeholder}` : ''}`, help];
}

const PARTS = {
  verbs: () =>
    Object.entries(verbsByGroup())
      .map(([title, verbs]) => table([title, 'Does'], verbs.map(verbRow)))
      .join('\n\n'),
  'task options': () =>
    table(
      ['Key', 'Meaning'],
      [...TASK_KEYS].map(([key, { help }]) => optionRow(key, help, Object.values(TERMS))),
    ),
  'run options': () =>
    table(
      ['Key', 'Meaning'],
      RUN_TERM_LIST.map(([, term]) => optionRow(term.key, helpOf(term), [term])),
    ),
  'test files': () => DEFAULT_TESTS.map(code).join(' '),
  causes: () => Object.keys(TASK_CAUSES).map(code).join(' '),
  events: () =>
    table(
      ['Event', 'When'],
      event.options.map(({ shape, description }) => [code(shape.type.value), description]),
    ),
  errors: () =>
    table(
      ['Code', 'Exit status', 'When'],
      Object.entries(ERRORS).map(([name, { exit, when }]) => [code(name), exit, when]),
    ),
  limits: () =>
    `A task, report or message may have ${mebibytes(LIMITS.textBytes)}, a name ${LIMITS.nameCharacters} characters, and a run ${LIMITS.tasksPerRun.toLocaleString('en')} tasks. ` +
    `\`diff\` prints up to ${mebibytes(LIMITS.patchBytes)}, and a worker's log keeps up to ${mebibytes(LIMITS.workerLogBytes)}.\n` +
    '[limits.ts](../protocol/limits.ts) has the others. Input past a limit is refused in words, and no task is settled with text that was cut.',
};

export function fillReference(page) {
  return page.replace(/^(<!-- (.+?) -->\n).*?(<!-- end -->)/gms, (_, start, name, end) => `${start}\n${PARTS[name]()}\n\n${end}`);
}
