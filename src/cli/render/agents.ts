import type { Check } from '../../agents/doctor/check.ts';
import type { SetupResult } from '../../agents/setup/setup.ts';
import { oneLine } from '../../text/describe.ts';
import { lines, paint } from './style.ts';

const COLOURS = { ok: 'green', warning: 'yellow', failed: 'red' } as const;
const DONE = { create: 'created', edit: 'edited', remove: 'removed' };

export function renderChecks({ checks }: { checks: (Omit<Check, 'cure'> & { cure: string | null })[] }): string {
  const width = Math.max(...checks.map(({ name }) => name.length));
  return lines(
    ...checks.flatMap(({ name, status, detail, cure }) => [
      `${paint(COLOURS[status], status.padEnd(7))}  ${name.padEnd(width)}  ${oneLine(detail)}`,
      cure && `${' '.repeat(width + 11)}fix: ${oneLine(cure)}`,
    ]),
  );
}

export function renderSetup({ dryRun, changes, notes }: SetupResult): string {
  const described = changes.flatMap(({ path, action, added, removed }) => [
    `${dryRun ? `would ${action}` : DONE[action]} ${path}`,
    ...(dryRun
      ? [...new Set([...removed.map((line) => `  - ${line.trim()}`), ...added.map((line) => `  + ${line.trim()}`)])]
      : []),
  ]);
  return lines(...(changes.length > 0 ? described : ['Nothing to change.']), ...notes.map((note) => `note: ${note}`));
}
