// Says what yaml's errors mean to someone who was writing a plan.
import { type ErrorCode, isCollection, isScalar, type ParsedNode, visit, type YAMLError } from 'yaml';
import { invalid, type Mistake } from './mistakes.ts';

interface Flawed {
  text: string;
  root: ParsedNode | null;
  lineAt(offset: number): number;
}

const QUOTE = "Put the whole text in 'single quotes', or write | and then the text on indented lines below.";
const ALIGN = 'Start the keys of one map in the same column, and write each as `key: value`, with a space after the colon.';
const COLON: Cure = [
  'A colon and a space in text without quotes start a map, or the next line is indented too far.',
  `${QUOTE} ${ALIGN}`,
];
const CLOSERS: Record<string, string> = { '"': '"', "'": "'", '[': ']', '{': '}' };

type Cure = [message: string, next: string];

const CURES: Partial<Record<ErrorCode, Cure>> = {
  TAB_AS_INDENT: ['This line is indented with a tab, which YAML does not allow.', 'Indent with spaces.'],
  BLOCK_AS_IMPLICIT_KEY: COLON,
  BLOCK_IN_FLOW: [
    'Inside { } or [ ], a comma is missing, or text without quotes holds a colon.',
    "Add the comma, or put the text in 'single quotes'.",
  ],
  MULTILINE_IMPLICIT_KEY: ['This line is not `key: value`, or is indented wrongly.', ALIGN],
  BAD_INDENT: ['This line is indented wrongly.', `${ALIGN} Inside { } or [ ], indent every line further than the key.`],
  BAD_SCALAR_START: ['Text without quotes cannot start with this character.', QUOTE],
  BAD_DQ_ESCAPE: [
    'Inside "double quotes" a backslash starts an escape, and this is not one.',
    "Write \\\\ for a backslash, or use 'single quotes'.",
  ],
};

/** What a flawed line looks like often says more than yaml's code for the flaw. */
const CURES_BY_PATTERN: [RegExp, Cure][] = [
  [/^\s*```/, ['This is a Markdown code fence.', 'Remove the lines of backticks around the plan.']],
  [/^\s*\/[/*]/, ['A comment starts with #, and not with a slash.', 'Remove it, or write # in its place.']],
  [/^\s*\u00a0|:\u00a0/, ['This line has a no-break space (U+00A0) where YAML needs a plain one.', 'Type its spaces again.']],
];

/** yaml reports a quote or a bracket that is never closed where it gave up, which can be far below. */
function unclosedAt({ text, root }: Flawed, offset: number): number | undefined {
  let found: number | undefined;
  visit(root, {
    Value(_, node) {
      const [start, end] = node.range ?? [0, 0];
      const closer = CLOSERS[text[start] ?? ''];
      const isDelimited = isScalar(node) || (isCollection(node) && node.flow);
      if (isDelimited && closer && start < offset && end > start && text[end - 1] !== closer) found = start;
    },
  });
  return found;
}

export function explain({ code, message, pos: [offset] }: YAMLError, flawed: Flawed): Mistake {
  const { text, lineAt } = flawed;
  const opening = /end with a|Missing closing/.test(message) ? unclosedAt(flawed, offset) : undefined;
  if (opening !== undefined) {
    const mark = text[opening] as string;
    const next = `Add the ${CLOSERS[mark]}. If it goes on over several lines, indent them further than the key.`;
    return invalid(lineAt(opening), `The ${mark} here is not closed.`, next);
  }
  const line = lineAt(Math.min(offset, text.trimEnd().length));
  const written = text.split('\n', line).at(-1) ?? '';
  // JSON may be indented with tabs.
  const isTabbed = /^ *\t/.test(written) && !/^\s*\{/.test(text);
  const cure = CURES_BY_PATTERN.find(([pattern]) => pattern.test(written))?.[1] ?? CURES[isTabbed ? 'TAB_AS_INDENT' : code];
  if (cure) return invalid(line, ...cure);
  const next = message.includes('Implicit map keys')
    ? ALIGN
    : `Check the line's indentation, commas and brackets. If it is text: ${QUOTE}`;
  return invalid(line, `This is not valid YAML: ${message.slice(0, 200).toWellFormed()}.`, next);
}
