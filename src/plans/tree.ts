// Turns yaml's nodes into values that know their lines, with aliases and merge keys resolved in one pass.
import { type Alias, isAlias, isMap, isScalar, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { LIMITS } from '../../protocol/limits.ts';
import { didYouMean } from '../text/suggest.ts';
import { invalid, mebibytes, SPLIT_THE_PLAN, shown, tooMuch } from './mistakes.ts';
import { type Parsed, tooDeep } from './syntax.ts';

export interface Leaf {
  kind: 'leaf';
  line: number;
  /** As it was written: `1.50` and `no` stay so. */
  text: string;
  /** What YAML makes of it. */
  value: unknown;
  /** A comment after it that looks like more of the text, as in `Fix issue #12`. */
  cutOff: string | undefined;
}

export interface List {
  kind: 'list';
  line: number;
  items: Tree[];
}

export interface Mapping {
  kind: 'map';
  line: number;
  entries: Map<string, Entry>;
}

export interface Entry {
  key: string;
  line: number;
  value: Tree;
}

export type Tree = Leaf | List | Mapping;

/** An alias shares its anchor's tree, and counts as a copy of it. */
interface Anchored {
  tree: Tree;
  bytes: number;
  height: number;
}

const STANDARD_TAG = /^tag:yaml\.org,2002:(str|int|float|bool|null|map|seq)$/;
const COMMENT = /[ \t]*(#.*)/y;

class TreeBuilder {
  readonly #parsed: Parsed;
  /** Null while the anchor's own value is being built. */
  readonly #anchors = new Map<string, Anchored | null>();
  #bytes = 0;
  #deepest = 0;

  constructor(parsed: Parsed) {
    this.#parsed = parsed;
  }

  build(node: ParsedNode, depth: number): Tree {
    const line = this.#parsed.lineAt(node.range[0]);
    if (isAlias(node)) return this.#follow(node, line, depth);
    if (node.tag && !STANDARD_TAG.test(node.tag)) {
      const message = `YAML takes ${shown(node.tag.replace('tag:yaml.org,2002:', '!!'))} for a tag, and plans have none.`;
      throw invalid(line, message, "Put text that starts with ! in 'single quotes'. For text from a file, use task-file.");
    }
    if (!node.anchor) return this.#convert(node, line, depth);
    const [bytesBefore, deepestBefore] = [this.#bytes, this.#deepest];
    this.#anchors.set(node.anchor, null);
    this.#deepest = depth;
    const tree = this.#convert(node, line, depth);
    // An anchor of the same name inside this one comes later in the file, so it wins.
    if (this.#anchors.get(node.anchor) === null) {
      this.#anchors.set(node.anchor, { tree, bytes: this.#bytes - bytesBefore, height: this.#deepest - depth });
    }
    this.#deepest = Math.max(this.#deepest, deepestBefore);
    return tree;
  }

  #count(line: number, bytes: number, depth: number): void {
    this.#bytes += bytes;
    this.#deepest = Math.max(this.#deepest, depth);
    if (depth > LIMITS.nestingDepth) throw tooDeep(line);
    if (this.#bytes > LIMITS.planExpandedBytes) {
      const message = `With its aliases written out, the plan is longer than ${mebibytes(LIMITS.planExpandedBytes)}.`;
      throw tooMuch(line, message, `${SPLIT_THE_PLAN} Or use fewer aliases of aliases.`);
    }
  }

  #follow({ source: name }: Alias, line: number, depth: number): Tree {
    const anchored = this.#anchors.get(name);
    if (anchored === null) {
      throw invalid(
        line,
        `The alias ${shown(`*${name}`)} is inside its own anchor.`,
        'Anchor the shared part by itself, under a key such as x-shared.',
      );
    }
    if (!anchored) {
      const message = `The alias ${shown(`*${name}`)} has no anchor above it.${didYouMean(name.slice(0, 100), this.#anchors.keys())}`;
      throw invalid(
        line,
        message,
        "Write the anchor, &NAME, before its aliases. Put text that starts with * in 'single quotes'.",
      );
    }
    this.#count(line, anchored.bytes, depth + anchored.height);
    return anchored.tree;
  }

  #convert(node: Exclude<ParsedNode, Alias>, line: number, depth: number): Tree {
    if (isScalar(node)) {
      this.#count(line, Buffer.byteLength(node.source) + 1, depth);
      return { kind: 'leaf', line, text: node.source, value: node.value, cutOff: this.#cutOff(node) };
    }
    this.#count(line, 1, depth + 1);
    if (isMap(node)) return { kind: 'map', line, entries: this.#entries(node, depth + 1) };
    return { kind: 'list', line, items: node.items.map((item) => this.build(item, depth + 1)) };
  }

  #cutOff({ type, source, range }: Scalar.Parsed): string | undefined {
    if (type !== 'PLAIN') return undefined;
    COMMENT.lastIndex = range[1];
    const comment = COMMENT.exec(this.#parsed.text)?.[1];
    if (comment === undefined) return undefined;
    // As in: grep 'a # b' file
    const isInQuotes = ['"', "'"].some(
      (mark) => source.split(mark).length % 2 === 0 && source.includes(` ${mark}`) && comment.includes(mark),
    );
    return isInQuotes || /^#[^\s#]/.test(comment) ? comment : undefined;
  }

  #entries(map: YAMLMap.Parsed, depth: number): Map<string, Entry> {
    const entries = new Map<string, Entry>();
    const ownLines = new Map<string, number>();
    for (const pair of map.items) {
      const line = this.#parsed.lineAt(pair.key.range[0]);
      const name = this.build(pair.key, depth);
      if (name.kind !== 'leaf') {
        throw invalid(
          line,
          'A list or a map stands where a key should be.',
          "Put text that starts with { or [ in 'single quotes'.",
        );
      }
      const key = name.text;
      if (!pair.value) {
        const next =
          "Inside { } a comma ends the text: put text in 'single quotes', and a list in [ ]. A key takes a colon and a space.";
        throw invalid(line, `${shown(key)} stands alone, where \`key: value\` should be.`, next);
      }
      const value = this.build(pair.value, depth);
      if (key === '<<' && isScalar(pair.key) && pair.key.type === 'PLAIN') {
        merge(entries, value, line);
        continue;
      }
      if (ownLines.has(key)) {
        throw invalid(
          line,
          `${shown(key)} is repeated: it is also on line ${ownLines.get(key)}.`,
          'Rename or remove one of the two.',
        );
      }
      ownLines.set(key, line);
      entries.set(key, { key, line, value });
    }
    return entries;
  }
}

/** A map's own keys win over merged ones, and an earlier merge over a later. */
function merge(entries: Map<string, Entry>, merged: Tree, line: number): void {
  for (const map of merged.kind === 'list' ? merged.items : [merged]) {
    if (map.kind !== 'map')
      throw invalid(line, '<< merges maps, and this is not one.', 'Write `<<: *NAME`, where &NAME marks a map.');
    for (const [key, entry] of map.entries) if (!entries.has(key)) entries.set(key, entry);
  }
}

/** Undefined for a file that holds nothing. */
export function treeOf(parsed: Parsed): Tree | undefined {
  return parsed.root ? new TreeBuilder(parsed).build(parsed.root, 0) : undefined;
}
