// Reads the value of one key, by its kind.
import { AGENTS } from '../../protocol/agents.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { A_DURATION, parseDurationMs } from '../text/duration.ts';
import { didYouMean } from '../text/suggest.ts';
import { isTaskKey, type Kind, SWITCH_WORDS, TASK_KEYS, type TaskKey } from './keys.ts';
import { invalid, type Mistake, mebibytes, shown, tooMuch } from './mistakes.ts';
import type { Entry, Leaf, Mapping, Tree } from './tree.ts';
import { unknownTaskKey } from './unknown-keys.ts';

export interface Setting {
  line: number;
  /** Undefined for null and for a switch that is off. That removes a default. */
  value: unknown;
}

export type Settings = Map<TaskKey, Setting>;

/** The value of `after`: each name, with its line. */
export type Names = Map<string, number>;

const QUOTE = "Put the text in 'single quotes', or write | and then the text on indented lines below.";
const SIMPLE_WORD = /^[\w./-][\w./=@+-]*$/;
const SHOWN_COMMAND_CHARACTERS = 2000;

export function isNull(tree: Tree): boolean {
  return tree.kind === 'leaf' && tree.value === null;
}

export function describe(tree: Tree): string {
  return tree.kind === 'leaf' ? shown(tree.text) : `a ${tree.kind}`;
}

function wrong({ key, line, value }: Entry, wanted: string, next: string): Mistake {
  return invalid(line, `${key} takes ${wanted}, and not ${describe(value)}.`, next);
}

function requireWhole({ line, cutOff }: Leaf): void {
  if (cutOff === undefined) return;
  const next = `${QUOTE} If it is a comment, put a space after the #.`;
  throw invalid(line, `YAML takes ${shown(cutOff)} for a comment, and would drop it from the text.`, next);
}

function textOf(entry: Entry): string {
  if (entry.value.kind !== 'leaf') throw wrong(entry, 'text', QUOTE);
  requireWhole(entry.value);
  return entry.value.text;
}

/** A value that is one word, and so cannot be cut short by a comment. */
function wordOf({ value }: Entry): string {
  return value.kind === 'leaf' ? value.text.trim().toLowerCase() : '';
}

function questionOf(entry: Entry): string {
  if (['false', 'no', 'off'].includes(wordOf(entry))) throw wrong(entry, 'a question', `For none, write ${entry.key}: null`);
  return textOf(entry);
}

function pathOf(entry: Entry): string {
  const path = textOf(entry);
  if (path.trim() === '' || path.includes('\0')) throw wrong(entry, 'a path', 'Give one, or remove the key.');
  return path;
}

function leavesOf(key: string, items: Tree[]): Leaf[] {
  return items.map((item) => {
    if (item.kind === 'leaf') return item;
    const next = "Put an item that holds a colon or brackets in 'single quotes'.";
    throw invalid(item.line, `An item of ${key} is ${describe(item)}, and not text.`, next);
  });
}

function namesOf(entry: Entry): Names {
  const { key, value } = entry;
  if (value.kind === 'map') throw wrong(entry, 'the names of tasks', `Write ${key}: [one, another]`);
  if (value.kind === 'leaf') return new Map(value.text.match(/[^\s,]+/g)?.map((name) => [name, value.line]));
  return new Map(
    leavesOf(key, value.items).map(({ text, line }) => {
      if (text.trim() === '') throw invalid(line, `An item of ${key} is empty.`, 'Name a task, or remove the item.');
      return [text.trim(), line];
    }),
  );
}

/** How to write this very command as a list. */
function listFormOf(key: string, written: string): string {
  const line = written.length > SHOWN_COMMAND_CHARACTERS ? 'THE COMMAND' : written.trim();
  const words = line.split(/ +/);
  const isSimple = words.every((word) => SIMPLE_WORD.test(word) && word !== '-');
  const asWords = `${key}: [${words.join(', ')}]`;
  if (key !== 'command') return isSimple ? `Write ${asWords}` : `Write one item for each argument: ${key}: [--flag, 'its value']`;
  const inShell = `${key}: [sh, -c, ${JSON.stringify(line)}]`;
  return isSimple && !words[0]?.includes('=') ? `Write ${asWords} or, for a shell to read it, ${inShell}` : `Write ${inShell}`;
}

function wordsOf(entry: Entry): string[] {
  const { key, value } = entry;
  if (value.kind === 'map') throw wrong(entry, 'a list', `Write ${key}: [one, another]`);
  if (value.kind === 'leaf') throw wrong(entry, 'a list of words', listFormOf(key, value.text));
  return leavesOf(key, value.items).map((leaf) => {
    requireWhole(leaf);
    if (leaf.text === '' && isNull(leaf))
      throw invalid(leaf.line, `An item of ${key} is empty.`, "Remove it, or write '' for an empty argument.");
    return leaf.text;
  });
}

export function countOf(entry: Entry): number {
  const word = wordOf(entry);
  if (!/^\d{1,15}(\.0+)?$/.test(word)) throw wrong(entry, 'a whole number', `Write, for example, ${entry.key}: 3`);
  return Number(word);
}

function durationOf(entry: Entry): number {
  const durationMs = parseDurationMs(wordOf(entry));
  if (durationMs === undefined) throw wrong(entry, A_DURATION, `Write one number and one unit, as in ${entry.key}: 90m`);
  return durationMs;
}

function switchOf(entry: Entry): true | undefined {
  const isOn = SWITCH_WORDS.get(wordOf(entry));
  if (isOn === undefined) throw wrong(entry, 'true or false', `Write ${entry.key}: true, or ${entry.key}: false`);
  return isOn || undefined;
}

function agentOf(entry: Entry): string {
  const word = wordOf(entry);
  if (AGENTS.some((agent) => agent === word)) return word;
  const message = `agent is one of ${AGENTS.join(', ')}, and not ${describe(entry.value)}.${didYouMean(word.slice(0, 100), AGENTS)}`;
  throw invalid(entry.line, message, "An agent's arguments go in args. For another program, write command: [PROGRAM, ARGUMENT]");
}

/** A path, or the schema itself. */
function schemaOf(entry: Entry): unknown {
  const { value, line } = entry;
  let bytes = 0;
  const jsonOf = (tree: Tree): unknown => {
    // Aliases can make a short schema very long, so this stops early. The daemon measures it exactly.
    bytes += tree.kind === 'leaf' ? tree.text.length + 1 : 1;
    if (bytes > LIMITS.textBytes)
      throw tooMuch(line, `The schema is longer than ${mebibytes(LIMITS.textBytes)}.`, 'Share its parts with $ref.');
    if (tree.kind === 'list') return tree.items.map(jsonOf);
    if (tree.kind === 'map') return Object.fromEntries([...tree.entries].map(([key, each]) => [key, jsonOf(each.value)]));
    // As in `$ref: #/$defs/item`.
    if (isNull(tree)) requireWhole(tree);
    if (typeof tree.value === 'number' && !Number.isFinite(tree.value)) {
      throw invalid(tree.line, `JSON has no number ${shown(tree.text)}.`, "Give a finite one, or put text in 'single quotes'.");
    }
    return tree.value;
  };
  if (value.kind === 'map') return jsonOf(value);
  if (value.kind === 'leaf' && typeof value.value !== 'boolean' && !value.text.trimStart().startsWith('{')) return pathOf(entry);
  throw wrong(
    entry,
    "a JSON file's path or a map",
    'Write schema: result.json, or schema: { type: object } with no quotes around it. For none, write null.',
  );
}

const READERS: Record<Kind, (entry: Entry) => unknown> = {
  text: textOf,
  question: questionOf,
  path: pathOf,
  names: namesOf,
  words: wordsOf,
  count: countOf,
  duration: durationOf,
  switch: switchOf,
  agent: agentOf,
  schema: schemaOf,
};

export function settingOf(key: TaskKey, entry: Entry): Setting {
  const { kind } = TASK_KEYS[key];
  const { value, line } = entry;
  // To YAML a lone tilde is null, but `cwd: ~` means the home folder.
  if (value.kind !== 'leaf' || value.value !== null || (key === 'cwd' && value.text === '~'))
    return { line, value: READERS[kind](entry) };
  // As in `task: #12 is broken`.
  if (value.text === '' && (kind === 'text' || kind === 'question')) requireWhole(value);
  return { line, value: undefined };
}

export function settingsOf({ entries }: Mapping): Settings {
  const settings: Settings = new Map();
  for (const [key, entry] of entries) {
    if (!isTaskKey(key)) throw unknownTaskKey(entry);
    settings.set(key, settingOf(key, entry));
  }
  return settings;
}
