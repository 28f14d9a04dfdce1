// Parses YAML, and therefore JSON, within size limits. Refuses input from which YAML would silently drop text.

import type { CST, Document, Node, Pair, Scalar, YAMLMap } from 'yaml';
import { Composer, isAlias, isCollection, isMap, isPair, isScalar, isSeq, Lexer, LineCounter, Parser, visit } from 'yaml';
import type { SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { mebibytes } from '../text/bytes.ts';
import { didYouMean } from '../text/suggest.ts';
import { invalid, limitExceeded, QUOTE, quoted, SPLIT_THE_PLAN } from './errors.ts';

export type Entry = Pair<Scalar<string>, Node>;

/** `bytes` and `height` are unset until the anchor's whole value has been read. */
interface Anchor {
  node: Node;
  bytes?: number;
  height?: number;
}

/** The yaml library takes quadratic time to check duplicate keys and aliases, so this file checks both itself. */
const OPTIONS = { schema: 'core', merge: true, stringKeys: true, uniqueKeys: false, resolveKnownTags: false } as const;
const STANDARD_TAG = /^tag:yaml\.org,2002:(str|int|float|bool|null|map|seq)$/;
const COMMENT = /[ \t]*(#.*)/y;

function tooDeep(line: number): SaidsoError {
  return limitExceeded(
    line,
    `Lists and maps are nested more than ${LIMITS.nestingDepth} deep.`,
    'Look for brackets that are never closed, or flatten it.',
  );
}

export class PlanDocument {
  /** Undefined for a file that holds nothing. Each alias in it has been replaced by its anchor's node. */
  readonly root: Node | undefined;
  readonly #text: string;
  readonly #lines = new LineCounter();
  readonly #document: Document | undefined;
  readonly #anchors = new Map<string, Anchor>();
  #bytes = 0;

  constructor(written: string) {
    this.#text = written.replace(/\r\n?/g, '\n');
    for (const document of new Composer(OPTIONS).compose(this.#tokens(), true, this.#text.length)) {
      const [error] = document.errors.sort((one, other) => one.pos[0] - other.pos[0]);
      if (error) throw this.#notYaml(error.message, error.pos[0], document);
      // A last `---` starts a document that holds nothing.
      if (!document.contents || (isScalar(document.contents) && document.contents.source === '')) continue;
      if (this.#document)
        throw invalid(
          this.#lineAt(document.range[0]),
          'A second YAML document starts here, and a plan is one.',
          'Remove the ---, or use a file for each plan.',
        );
      this.#document = document;
    }
    this.root = this.#document && this.#resolve(this.#document.contents as Node, 0).node;
  }

  lineOf({ range }: Node): number {
    return this.#lineAt(range?.[0] ?? 0);
  }

  /** A map's own keys win over merged ones, and an earlier merge over a later. */
  entriesOf(map: YAMLMap): Map<string, Entry> {
    const [own, merged] = [new Map<string, Entry>(), new Map<string, Entry>()];
    for (const entry of map.items as Entry[]) {
      const { key, value } = entry;
      const duplicate = own.get(key.value);
      if (duplicate)
        throw invalid(
          this.lineOf(key),
          `${quoted(key.value)} is repeated: it is also on line ${this.lineOf(duplicate.key)}.`,
          'Rename or remove one of the two.',
        );
      if (!value) throw invalid(this.lineOf(key), `${quoted(key.value)} stands alone, where \`key: value\` should be.`, QUOTE);
      if (key.value !== '<<' || key.type !== 'PLAIN') own.set(key.value, entry);
      else
        for (const source of isSeq(value) ? value.items : [value]) {
          if (!isMap(source))
            throw invalid(
              this.lineOf(key),
              '<< merges maps, and this is not one.',
              'Write `<<: *NAME`, where &NAME marks a map.',
            );
          for (const [name, each] of this.entriesOf(source)) if (!merged.has(name)) merged.set(name, each);
        }
    }
    return new Map([...merged, ...own]);
  }

  /** Keeps each scalar as the text that was written, so `1.50` and `no` stay strings. Only a key's value can be null. */
  asWritten(node: Node | null, isItem = false): unknown {
    if (isMap(node)) return Object.fromEntries([...this.entriesOf(node)].map(([key, { value }]) => [key, this.asWritten(value)]));
    if (isSeq(node)) return node.items.map((item) => this.asWritten(item as Node, true));
    const { value, source } = node as Scalar;
    return value === null && !(isItem && source) ? null : source;
  }

  asJson(node: Node): unknown {
    visit(node, {
      Map: (_key, map) => void this.entriesOf(map),
      Scalar: (_key, scalar) => {
        if (typeof scalar.value === 'number' && !Number.isFinite(scalar.value))
          throw invalid(
            this.lineOf(scalar),
            `JSON has no number ${quoted(scalar.source ?? '')}.`,
            "Give a finite one, or put text in 'single quotes'.",
          );
      },
    });
    return node.toJS(this.#document as Document);
  }

  /** Refuses a YAML comment that was probably meant as text, as in `Fix issue #12` or `grep 'a # b' file`. */
  refuseAccidentalComments(node: Node, isText: (scalar: Scalar) => boolean = () => true): void {
    visit(node, {
      Scalar: (_key, scalar) => {
        const { type, source = '', range } = scalar;
        COMMENT.lastIndex = range?.[1] ?? 0;
        const comment = type === 'PLAIN' && isText(scalar) ? (COMMENT.exec(this.#text)?.[1] ?? '') : '';
        const isInQuotes = ['"', "'"].some(
          (mark) => source.split(mark).length % 2 === 0 && source.includes(` ${mark}`) && comment.includes(mark),
        );
        if (isInQuotes || /^#[^\s#]/.test(comment))
          throw invalid(
            this.lineOf(scalar),
            `YAML takes ${quoted(comment)} for a comment, and would drop it from the text.`,
            `${QUOTE} If it is a comment, put a space after the #.`,
          );
      },
    });
  }

  #lineAt(offset: number): number {
    return this.#lines.linePos(offset).line;
  }

  #notYaml(why: string, end: number, document: Document): SaidsoError {
    // yaml points at the end of a quote or a bracket that is never closed, which may be far from its start.
    let offset = end;
    visit(document, (_key, node) => {
      if (
        (isScalar(node) ? node.type?.startsWith('QUOTE') : isCollection(node) && node.flow) &&
        (node as Node).range?.[1] === end
      )
        offset = (node as Node).range?.[0] as number;
    });
    const line = this.#lineAt(Math.min(offset, this.#text.trimEnd().length));
    const written = this.#text.split('\n', line).at(-1) ?? '';
    return invalid(
      line,
      `${why.slice(0, 200).toWellFormed()}: ${quoted(written)}`,
      `Check the indentation, quotes and brackets up to here. ${QUOTE}`,
    );
  }

  /** Feeds the parser token by token, to stop it before it has built too much. */
  *#tokens(): Generator<CST.Token> {
    const parser = new Parser(this.#lines.addNewLine);
    this.#lines.addNewLine(0);
    let count = 0;
    for (const lexeme of new Lexer().lex(this.#text)) {
      yield* parser.next(lexeme);
      const line = this.#lines.lineStarts.length;
      if (lexeme.includes('\0')) throw invalid(line, 'There is a NUL character, so this is not text.', 'Save it as UTF-8.');
      // The stack also holds the document and a scalar.
      if (parser.stack.length > LIMITS.nestingDepth + 2) throw tooDeep(line);
      if (++count > LIMITS.planTokens)
        throw limitExceeded(
          line,
          `The plan has more than ${LIMITS.planTokens} values, marks and line ends.`,
          `${SPLIT_THE_PLAN} Or move what tasks share to defaults.`,
        );
    }
    yield* parser.end();
  }

  /** Replaces each alias with its anchor's node, and counts its size as if copied. `height` is the node's nesting depth. */
  #resolve(given: Node, depth: number): { node: Node; height: number } {
    const line = this.lineOf(given);
    if (given.tag && !STANDARD_TAG.test(given.tag))
      throw invalid(
        line,
        `YAML takes ${quoted(given.tag)} for a tag, and plans have none.`,
        `${QUOTE} For text from a file, use task-file.`,
      );
    const anchor: Anchor | undefined = isAlias(given) ? this.#anchors.get(given.source) : { node: given };
    if (!anchor || (isAlias(given) && anchor.bytes === undefined)) {
      const { source } = given as Scalar.Parsed;
      const why = anchor
        ? 'is inside its own anchor.'
        : `has no anchor above it.${didYouMean(source.slice(0, 100), this.#anchors.keys())}`;
      throw invalid(
        line,
        `The alias ${quoted(`*${source}`)} ${why}`,
        `Write the anchor, &NAME, before its aliases, under a key such as x-shared. ${QUOTE}`,
      );
    }
    if (given.anchor) this.#anchors.set(given.anchor, anchor);
    const before = this.#bytes;
    let height = anchor.height ?? Number(isCollection(given));
    this.#bytes += anchor.bytes ?? 1 + (isScalar(given) ? Buffer.byteLength(given.source ?? '') : 0);
    const child = (node: unknown): Node => {
      const resolved = this.#resolve(node as Node, depth + 1);
      height = Math.max(height, resolved.height + 1);
      return resolved.node;
    };
    if (isCollection(given))
      given.items = given.items.map((item) =>
        isPair(item) ? Object.assign(item, { key: child(item.key), value: item.value && child(item.value) }) : child(item),
      );
    Object.assign(anchor, { bytes: this.#bytes - before, height });
    if (depth + height > LIMITS.nestingDepth) throw tooDeep(line);
    if (this.#bytes > LIMITS.planExpandedBytes)
      throw limitExceeded(
        line,
        `With its aliases written out, the plan is longer than ${mebibytes(LIMITS.planExpandedBytes)}.`,
        `${SPLIT_THE_PLAN} Or use fewer aliases of aliases.`,
      );
    return { node: anchor.node, height };
  }
}
