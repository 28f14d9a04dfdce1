// Adds lines to a TOML file and takes them out again. Every other line stays as it is.
import { parse, TomlError, type TomlTable } from 'smol-toml';
import type { TomlAddition } from '../profile.ts';
import { lineEnd, unusable } from './json-edit.ts';

const MARK = '# saidso';

interface Line {
  text: string;
  /** The table that the line belongs to, or opens. */
  table: string;
  isHeader: boolean;
  /** The full dotted key that the line assigns to. */
  key: string | undefined;
}

export function tomlValue(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(tomlValue).join(', ')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const entries = Object.entries(value).map(
    ([key, each]) => `${/^[\w-]+$/.test(key) ? key : JSON.stringify(key)}=${tomlValue(each)}`,
  );
  return `{${entries.join(',')}}`;
}

/** Masks strings and removes comments, which could contain brackets or span lines, so that only the structure is left. */
function skeleton(text: string): string {
  const opaque = /"""(?:\\[\s\S]|[^\\])*?"{3,5}|'''[\s\S]*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*/g;
  return text.replace(opaque, (found) => {
    if (found.startsWith('#')) return '';
    const words = found.replace(/["']/g, '').replace(/[^\w\r\n-]/g, '_');
    return found.includes('\n') ? `[${words}]` : words;
  });
}

function requireToml(text: string, source: string): void {
  try {
    parse(text, { integersAsBigInt: true });
  } catch (error) {
    throw error instanceof TomlError ? unusable(source, `is not valid TOML on line ${error.line}`) : error;
  }
}

function linesOf(text: string, source: string): Line[] {
  requireToml(text, source);
  const bare = skeleton(text).split('\n');
  let [table, depth] = ['', 0];
  return text.split(/(?<=\n)/).map((line, at) => {
    const words = (bare[at] ?? '').replace(/\s/g, '');
    const isHeader = depth === 0 && words.startsWith('[');
    if (isHeader) table = words.replace(/[[\]]/g, '');
    const name = depth === 0 ? /^([\w.-]+)=/.exec(words)?.[1] : undefined;
    depth += words.replace(/[^[{]/g, '').length - words.replace(/[^\]}]/g, '').length;
    return { text: line, table, isHeader, key: name && (table ? `${table}.${name}` : name) };
  });
}

function isMarked(line: Line): boolean {
  return line.text.trimEnd().endsWith(` ${MARK}`) && (line.isHeader || line.key !== undefined);
}

function rowOf([key, value]: [string, unknown]): string {
  return `${key} = ${tomlValue(value)} ${MARK}`;
}

function isWithin(name: string | undefined, table: string): boolean {
  return name !== undefined && `${name}.`.startsWith(`${table}.`);
}

/** Verifies an edit with the real parser, because a key may be spelt with escapes, or a table may be an item of an array. */
function parsesWith(text: string, table: string, entries: TomlAddition['entries']): boolean {
  try {
    const top = parse(text, { integersAsBigInt: true });
    const valueAt = (key: string): unknown =>
      `${table}.${key}`.split('.').reduce((parent, each) => parent[each] as TomlTable, top);
    return Object.keys(entries).every((key) => valueAt(key) !== undefined);
  } catch {
    return false;
  }
}

/** Undefined if the file already has the setting, or defines the table in a form that cannot be extended. */
export function addToml(text: string, { table, entries, isOurs }: TomlAddition, source: string): string | undefined {
  const lines = linesOf(text, source);
  const names = isOurs ? [table] : Object.keys(entries).map((key) => `${table}.${key}`);
  const isTaken = (line: Line): boolean =>
    names.some((name) => isWithin(line.key ?? line.table, name)) ||
    (line.key !== undefined && (isWithin(table, line.key) || (isWithin(line.key, table) && !isWithin(line.table, table))));
  if (lines.some(isTaken)) return undefined;
  const eol = lineEnd(text);
  const added = Object.entries(entries).map(rowOf);
  const header = lines.find((line) => line.isHeader && line.table === table);
  const extend = (before: string, rows: string[]): string =>
    before === '' || before.endsWith('\n') ? before + rows.join(eol) + eol : before + eol + rows.join(eol);
  const result = header
    ? lines.map((line) => (line === header ? extend(line.text, added) : line.text)).join('')
    : extend(text, [`[${table}] ${MARK}`, ...added]);
  return parsesWith(result, table, entries) ? result : undefined;
}

/**
 * Rewrites saidso's lines of a table in place, and keeps what the user has added or taken over. Undefined if it has no such
 * lines.
 */
export function renewToml(text: string, { table, entries }: TomlAddition, source: string): string | undefined {
  const lines = linesOf(text, source);
  const ours = lines.filter((line) => line.table === table && line.key !== undefined && isMarked(line));
  const theirs = lines.filter((line) => !isMarked(line)).flatMap((line) => line.key ?? (line.isHeader ? line.table : []));
  const isFree = ([key]: [string, unknown]): boolean =>
    !theirs.some((name) => name !== table && isWithin(name, table) && isWithin(`${table}.${key}`, name));
  const [first] = ours;
  if (!first) return undefined;
  const ending = (ours.at(-1) as Line).text.endsWith('\n') || lines.at(-1) !== ours.at(-1) ? lineEnd(text) : '';
  const rows = Object.entries(entries).filter(isFree).map(rowOf).join(lineEnd(text)) + ending;
  const result = lines.map((line) => (line === first ? rows : ours.includes(line) ? '' : line.text)).join('');
  return parsesWith(result, table, {}) ? result : undefined;
}

/** Removes the marked lines. A marked header stays if the user has added a setting under it. */
export function removeToml(text: string, additions: TomlAddition[], source: string): string {
  const lines = linesOf(text, source);
  const ours = additions.filter(({ table, isOurs }) => isOurs && lines.some((line) => line.table === table && isMarked(line)));
  // Remove saidso's own table whole, with any additions, because the agent would reject an incomplete server entry.
  const isInOurs = (line: Line): boolean => ours.some(({ table }) => isWithin(line.table, table)) && !/^\s*(#|$)/.test(line.text);
  const isShared = ({ table }: Line): boolean => lines.some((line) => line.table === table && line.key && !isMarked(line));
  const kept = lines.flatMap((line) => {
    if (isInOurs(line)) return [];
    if (!isMarked(line) || !additions.some(({ table }) => table === line.table)) return [line.text];
    return line.isHeader && isShared(line) ? [line.text.replace(` ${MARK}`, '')] : [];
  });
  return text.endsWith('\n') ? kept.join('') : kept.join('').replace(/\r?\n$/, '');
}
