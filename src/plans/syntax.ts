// Parses YAML, and so JSON, within bounds.
import { Composer, type CST, isScalar, Lexer, LineCounter, type ParsedNode, Parser } from 'yaml';
import { LIMITS } from '../../protocol/limits.ts';
import { invalid, type Mistake, SPLIT_THE_PLAN, tooMuch } from './mistakes.ts';
import { explain } from './syntax-errors.ts';

export interface Parsed {
  text: string;
  root: ParsedNode | null;
  lineAt(offset: number): number;
}

/** yaml's own checks of repeated keys and of aliases take quadratic time, so tree.ts does both, and merges too. */
const OPTIONS = { schema: 'core', uniqueKeys: false, merge: false, resolveKnownTags: false } as const;

export function tooDeep(line: number): Mistake {
  const message = `Lists and maps are nested more than ${LIMITS.nestingDepth} deep.`;
  return tooMuch(line, message, 'Look for brackets that are never closed, or flatten it.');
}

/** Feeds the parser token by token, to stop it before it has built too much. */
function* tokensOf(text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    // The stack also holds the document and a scalar.
    if (parser.stack.length > LIMITS.nestingDepth + 2) throw tooDeep(lines.lineStarts.length);
    if (++count > LIMITS.planTokens) {
      const message = `The plan has more than ${LIMITS.planTokens} values, marks and line ends.`;
      throw tooMuch(lines.lineStarts.length, message, `${SPLIT_THE_PLAN} Or move what tasks share to defaults.`);
    }
  }
  yield* parser.end();
}

export function parseYaml(written: string): Parsed {
  const text = written.replace(/\r\n?/g, '\n');
  const lines = new LineCounter();
  const lineAt = (offset: number): number => lines.linePos(offset).line;
  const nul = text.indexOf('\0');
  if (nul >= 0) {
    throw invalid(text.slice(0, nul).split('\n').length, 'There is a NUL character, so this is not text.', 'Save it as UTF-8.');
  }
  let root: ParsedNode | null = null;
  for (const { contents, errors, range } of new Composer(OPTIONS).compose(tokensOf(text, lines), true, text.length)) {
    const [error] = errors.sort((one, other) => one.pos[0] - other.pos[0]);
    if (error) throw explain(error, { text, root: contents, lineAt });
    // A last `---` starts a document that holds nothing.
    if (!contents || (isScalar(contents) && contents.source === '')) continue;
    if (root) {
      const next = 'Remove the --- and put all tasks under one `tasks:`, or use a file for each plan.';
      throw invalid(lineAt(range[0]), 'A second YAML document starts here, and a plan is one.', next);
    }
    root = contents;
  }
  return { text, root, lineAt };
}
