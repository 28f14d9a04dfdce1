import type { Advice } from '../../../protocol/commands.ts';
import { messageOf, SaidsoError } from '../../../protocol/errors.ts';

export interface Check {
  name: string;
  /** A warning means that something works less well, or matters only for some uses. `doctor` exits 1 only for `failed`. */
  status: 'ok' | 'warning' | 'failed';
  detail: string;
  /** The fix. `doctor --json` prints it under this name. */
  cure: Advice | null;
}

export function passed(name: string, detail: string): Check {
  return { name, status: 'ok', detail, cure: null };
}

export function warned(name: string, detail: string, cure: Advice): Check {
  return { name, status: 'warning', detail, cure };
}

export function failed(name: string, detail: string, cure: Advice): Check {
  return { name, status: 'failed', detail, cure };
}

/** Turns an exception into a failed check, so that the other checks still run. */
export async function runCheck(name: string, check: () => Check[] | Promise<Check[]>): Promise<Check[]> {
  try {
    return await check();
  } catch (error) {
    return [
      error instanceof SaidsoError
        ? failed(name, error.message, error.next)
        : failed(name, messageOf(error), 'Fix that, and run doctor again.'),
    ];
  }
}
