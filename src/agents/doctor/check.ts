import type { Advice } from '../../../protocol/commands.ts';
import { messageOf, SaidsoError } from '../../../protocol/errors.ts';

export interface Check {
  name: string;
  /** A warning is something that works less well, or only matters for some uses. */
  status: 'ok' | 'warning' | 'failed';
  detail: string;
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

/** A check that cannot be made is a failure too, and the others still run. */
export async function attempt(name: string, check: () => Check[] | Promise<Check[]>): Promise<Check[]> {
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
