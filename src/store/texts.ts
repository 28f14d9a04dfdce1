// A long text is stored once for its run, however many rows quote it. Each row holds a handle: the text's digest, size and start.
// So rows stay small, and a caller that prints only the start of each text never reads a whole one.

import { hash } from 'node:crypto';
import { LIMITS } from '../../protocol/limits.ts';
import { type Database, Table } from './database.ts';

declare const STORED: unique symbol;

/** A short text itself, or the handle of a long text. Only this file can tell which. */
export type Stored = { readonly [STORED]: true };

/** How much of a long text a reader wants. */
export type Form = 'whole' | 'short';

/** The owner of the texts that belong to no run. */
export const NO_RUN = '';

// These three are part of the database's format.
const LONGEST_INLINE = 1024;
const MARK = '\x01text:';
const HANDLE = /^.text:([\w-]{43}):(\d+):/;

const MARK_IN_JSON = JSON.stringify(MARK).slice(0, -1);
const SIZE_IN_JSON = /"\\u0001text:[\w-]{43}:(\d+):/g;

let latest = { text: '', handle: '' };

/** A short text that looks like a handle is stored as a long one, so that it is never mistaken for a handle. */
function isInline(text: string): boolean {
  return text.length <= LONGEST_INLINE && !text.startsWith(MARK);
}

export function startOf(text: string): string {
  return text.length <= LIMITS.shortTextCharacters ? text : `${text.slice(0, LIMITS.shortTextCharacters).toWellFormed()}…`;
}

/** What a row holds for this text. */
export function storedAs(text: string): string {
  if (isInline(text)) return text;
  // One change often stores the same text in several rows.
  if (text !== latest.text) {
    const size = Buffer.byteLength(JSON.stringify(text));
    latest = { text, handle: `${MARK}${hash('sha256', text, 'base64url')}:${size}:${startOf(text)}` };
  }
  return latest.handle;
}

function handleIn(stored: string): RegExpExecArray | null {
  return stored.startsWith(MARK) ? HANDLE.exec(stored) : null;
}

export function digestIn(stored: string): string | null {
  return handleIn(stored)?.[1] ?? null;
}

/** The bytes that the whole text takes in a reply. */
export function sizeOf(stored: Stored | null): number {
  const text = (stored ?? '') as string;
  return Number(handleIn(text)?.[2] ?? text.length);
}

/** Falls back to `short` if the whole texts would make a reply too long to build or read, which would fail its change. */
export function formThatFits(texts: (Stored | null)[], wanted: Form): Form {
  return texts.reduce((sum, text) => sum + sizeOf(text), 0) <= LIMITS.wholeTextBytes ? wanted : 'short';
}

/** As `sizeOf`, for what `putJson` returned. */
export function sizeOfJson(json: string): number {
  return json.includes(MARK_IN_JSON)
    ? [...json.matchAll(SIZE_IN_JSON)].reduce((sum, [, size]) => sum + Number(size), json.length)
    : json.length;
}

export class Texts extends Table {
  /** Stores the text if it is long. Returns the value for the row's column. */
  put(runId: string, text: string): string {
    const stored = storedAs(text);
    const digest = digestIn(stored);
    if (digest && !this.db.get('SELECT 1 FROM texts WHERE digest = ? AND runId = ?', digest, runId)) {
      this.db.run('INSERT INTO texts VALUES (?, ?, ?)', digest, runId, text);
    }
    return stored;
  }

  read(stored: Stored, form?: Form): string;
  read(stored: Stored | null, form?: Form): string | null;
  read(stored: Stored | null, form: Form = 'whole'): string | null {
    return stored === null ? null : this.#read(stored as unknown as string, form);
  }

  /** For a list that was stored as JSON. The short form of a long one has its first items, then `…`. */
  readList(stored: Stored, form: Form = 'whole'): string[] {
    const json = stored as unknown as string;
    if (form === 'whole' || !handleIn(json)) return JSON.parse(this.#read(json, 'whole'));
    const items =
      this.#read(json, 'short')
        .slice(1)
        .match(/"(?:[^"\\]|\\.)*",/gy) ?? [];
    return JSON.parse(`[${items.join('')}"…"]`);
  }

  /** For a value that was stored as JSON. The short form of a long value is undefined. */
  readValue(stored: Stored | null, form: Form = 'whole'): unknown {
    const json = stored as unknown as string | null;
    return json === null || (form === 'short' && handleIn(json)) ? undefined : JSON.parse(this.#read(json, 'whole'));
  }

  /** The JSON of a value, with a handle for each long text. `json` is its plain JSON, if that is at hand. */
  putJson(runId: string | null, value: unknown, json: string = JSON.stringify(value)): string {
    if (runId === null || (json.length <= LONGEST_INLINE && !json.includes(MARK_IN_JSON))) return json;
    return JSON.stringify(value, (_key, each) => (typeof each === 'string' ? this.put(runId, each) : each));
  }

  readJson<T>(json: string, form: Form = 'whole'): T {
    if (form === 'whole' && !json.includes(MARK_IN_JSON)) return JSON.parse(json);
    return JSON.parse(json, (_key, each) => (typeof each === 'string' ? this.#read(each, form) : each));
  }

  #read(stored: string, form: Form): string {
    const handle = handleIn(stored);
    if (!handle) return form === 'short' ? startOf(stored) : stored;
    if (form === 'short') return stored.slice(handle[0].length);
    // Format 1 had no handles, so a string in its JSON that looks like a handle is plain text.
    return this.db.get<{ text: string }>('SELECT text FROM texts WHERE digest = ?', handle[1] as string)?.text ?? stored;
  }
}

/** A table with columns that may hold long texts. */
export abstract class TableWithTexts extends Table {
  protected readonly texts: Texts;

  constructor(db: Database, texts: Texts) {
    super(db);
    this.texts = texts;
  }
}
