// Edits JSON with comments. jsonc-parser's `modify` reformats the lines that it touches. `add` only inserts text, so `remove`
// restores the original exactly.
import { isDeepStrictEqual } from 'node:util';
import { findNodeAtLocation, getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { SaidsoError } from '../../../protocol/errors.ts';

export interface Addition {
  path: string[];
  value: unknown;
  /** The value is an item of the array at `path`. */
  isItem?: boolean;
}

const NEXT_TRIVIA = /^(?:\s+|\/\/[^\r\n]*|\/\*[\s\S]*?\*\/)/;
const REST_OF_LINE = /^(?:[ \t]*(?:\/\/[^\r\n]*|\/\*[\s\S]*?\*\/))*/;

export function unusable(source: string, why: string): SaidsoError {
  return new SaidsoError(
    'invalid_params',
    `${source} ${why}. Nothing was changed.`,
    'Fix that file, then run the command again.',
  );
}

/** Undefined for a file that holds nothing but space and comments. */
export function treeOf(text: string, source: string): Node | undefined {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const line = text.slice(0, error.offset).split(/\r\n|\r|\n/).length;
    throw unusable(source, `is not valid JSON on line ${line} (${printParseErrorCode(error.error)})`);
  }
  if (tree && tree.type !== 'object') throw unusable(source, 'does not hold a JSON object');
  return tree;
}

function plain(node: Node): unknown {
  return JSON.parse(JSON.stringify(getNodeValue(node)));
}

export function parseJson(text: string, source: string): Record<string, unknown> {
  const tree = treeOf(text, source);
  return tree ? (plain(tree) as Record<string, unknown>) : {};
}

export function nodeAt(text: string, path: string[], source: string): Node | undefined {
  const tree = treeOf(text, source);
  const node = tree && findNodeAtLocation(tree, path);
  // Refuse a duplicate key: agents read the last one, and an edit would change the first.
  const duplicates = node?.parent?.parent?.children?.filter(({ children }) => children?.[0]?.value === path.at(-1));
  if (duplicates && duplicates.length > 1) throw unusable(source, `has the key ${path.join('.')} twice`);
  return node;
}

/** The node of an addition, if the file already has exactly that value. */
export function findAddition(text: string, { path, value, isItem }: Addition, source: string): Node | undefined {
  const node = nodeAt(text, path, source);
  const candidates = isItem ? (node?.type === 'array' ? node.children : []) : node && [node];
  return candidates?.findLast((each) => isDeepStrictEqual(plain(each), value));
}

export function lineEnd(text: string): string {
  return /\r\n|\r|\n/.exec(text)?.[0] ?? '\n';
}

function splice(text: string, from: number, to: number, inserted = ''): string {
  return text.slice(0, from) + inserted + text.slice(to);
}

function endOf(node: Node): number {
  return node.offset + node.length;
}

function commaAfter(text: string, node: Node): number | undefined {
  for (let at = endOf(node); ; ) {
    const skipped = NEXT_TRIVIA.exec(text.slice(at))?.[0].length;
    if (!skipped) return text[at] === ',' ? at : undefined;
    at += skipped;
  }
}

function indentAt(text: string, offset: number): string {
  const start = Math.max(text.lastIndexOf('\n', offset), text.lastIndexOf('\r', offset)) + 1;
  return /^[ \t]*/.exec(text.slice(start))?.[0] ?? '';
}

/** Adds a member at the end. Codex identifies a trusted hook by its index, so the user's hooks must keep their positions. */
function append(text: string, container: Node, key: string | undefined, value: unknown): string {
  const [eol, unit] = [lineEnd(text), /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  '];
  const outer = indentAt(text, container.offset);
  const json = `${key === undefined ? '' : `${JSON.stringify(key)}: `}${JSON.stringify(value, null, unit)}`;
  const member = `\n${json}`.replaceAll('\n', eol + outer + unit);
  const last = container.children?.at(-1);
  const comma = last && commaAfter(text, last);
  const from = comma === undefined ? (last ? endOf(last) : container.offset + 1) : comma + 1;
  // A comment at the end of a line stays with that line.
  const at = from + (REST_OF_LINE.exec(text.slice(from))?.[0].length ?? 0);
  if (!last) return splice(text, at, at, container.length === 2 ? member + eol + outer : member);
  return comma === undefined ? splice(splice(text, at, at, member), from, from, ',') : splice(text, at, at, `${member},`);
}

/** The deepest existing container on an addition's path. */
export function deepestContainer(text: string, { path, isItem }: Addition, source: string): { node: Node; depth: number } {
  let found = { node: treeOf(text, source) as Node, depth: 0 };
  for (let depth = 1; depth <= path.length - Number(!isItem); depth++) {
    const node = nodeAt(text, path.slice(0, depth), source);
    if (!node) break;
    const type = depth === path.length ? 'array' : 'object';
    if (node.type !== type) throw unusable(source, `has ${path.slice(0, depth).join('.')}, which is not an ${type}`);
    found = { node, depth };
  }
  return found;
}

/** `text` must hold an object, with no value yet at the addition's path. */
export function add(text: string, addition: Addition, source: string): string {
  const { node, depth } = deepestContainer(text, addition, source);
  const [key, ...below] = addition.path.slice(depth);
  if (key === undefined) return append(text, node, undefined, addition.value);
  const leaf = addition.isItem ? [addition.value] : addition.value;
  return append(
    text,
    node,
    key,
    below.reduceRight((value, name) => ({ [name]: value }), leaf),
  );
}

/** Removes a value, with its key, its comma and the space before it. */
export function remove(text: string, value: Node): string {
  const member = value.parent?.type === 'property' ? value.parent : value;
  const siblings = member.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(member) - 1];
  const following = commaAfter(text, member);
  const comma = following ?? (previous && commaAfter(text, previous));
  const before = text.slice(0, member.offset).trimEnd();
  // The line end after a // comment must stay, unless another line end follows.
  const gap = text.slice(previous ? endOf(previous) : member.parent?.offset, before.length);
  const followsComment = gap
    .match(/\/\/.*|\/\*[\s\S]*?\*\/|\S/g)
    ?.at(-1)
    ?.startsWith('//');
  const start = followsComment && !/^,?[ \t]*[\r\n]/.test(text.slice(endOf(member))) ? member.offset : before.length;
  if (following !== undefined) return splice(splice(text, following, following + 1), start, endOf(member));
  const without = splice(text, start, endOf(member));
  return comma === undefined ? without : splice(without, comma, comma + 1);
}
