import { readdirSync } from 'node:fs';
import { join } from 'node:path';

/** Empty if the folder is not there, or cannot be read. */
export function namesIn(folder: string, recursive = false): string[] {
  try {
    return readdirSync(folder, { recursive, encoding: 'utf8' });
  } catch {
    return [];
  }
}

export function sessionFilesUnder(folder: string): string[] {
  return namesIn(folder, true).flatMap((name) => (name.endsWith('.jsonl') ? join(folder, name) : []));
}
