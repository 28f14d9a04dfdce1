import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { ownProgram } from '../../src/home/programs.ts';
import { atLine, readPlan } from '../../src/plans/read.ts';

const cwd = mkdtempSync(join(tmpdir(), 'saidso-plans-'));
const EXAMPLE = 'defaults: { agent: pi }\ntasks: { a: Go, b: "Go\\u2028on", c: Go, d: { task: Go, after: a } }\n';

vi.mock('../../src/home/programs.ts', () => ({
  ownProgram: vi.fn((name) => [process.execPath, join(import.meta.dirname, `../../dist/${name}.cjs`)]),
}));

afterAll(() => rmSync(cwd, { recursive: true }));

const read = (text) => readPlan({ text, cwd }, {});

async function failureOf(reading) {
  const error = await reading.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(SaidsoError);
  return `${error.code} ${error.message}`;
}

test('an error names its file and its line, and paths start at the folder of the file', async () => {
  const file = join(cwd, 'plan.yaml');
  writeFileSync(file, EXAMPLE);
  expect(await readPlan({ file }, {})).toMatchObject({ source: file, tasks: Array(4).fill({ spec: { cwd } }) });
  writeFileSync(file, `${EXAMPLE}job: 2`);
  await expect(readPlan({ file }, {})).rejects.toMatchObject({
    message: expect.stringContaining(`${file}, line 3: `),
    details: { line: 3 },
  });
  expect(await failureOf(read(`${EXAMPLE}job: 2`))).toMatch(/^invalid_params The plan, line 3: /);
});

test('the largest plan crosses from the reader whole', async () => {
  const { tasks } = await read(
    `defaults: { agent: pi }\ntasks:\n${Array.from({ length: LIMITS.tasksPerRun }, (_, at) => `  t${at}: Go\n`).join('')}`,
  );
  expect([tasks.length, tasks.at(-1).spec.name]).toEqual([10_000, 't9999']);
});

/** Lowers a limit that only this process, and not the reader, applies. */
async function failureUnder(lower: Record<string, number>, text: string): Promise<string> {
  const before = { ...LIMITS };
  Object.assign(LIMITS, lower);
  return failureOf(read(text)).finally(() => Object.assign(LIMITS, before));
}

test('a reader that runs out of memory or time is ended, and the next plan is read', async () => {
  const wide = `x-a: [${'[],'.repeat(500_000)}]`;
  expect(await failureUnder({ planReaderHeapBytes: 48 * 2 ** 20 }, wide)).toMatch(/^limit_exceeded .*48 MiB of memory/);
  expect(await failureUnder({ planReadingMs: 10 }, wide)).toMatch(/^limit_exceeded .*0.01 s to read/);
  expect((await read(EXAMPLE)).tasks).toHaveLength(4);
});

test('the sources read as the bundle does', async () => {
  const bundled = await read(EXAMPLE);
  const real = await vi.importActual<{ ownProgram: typeof ownProgram }>('../../src/home/programs.ts');
  vi.mocked(ownProgram).mockImplementationOnce(real.ownProgram);
  expect(await read(EXAMPLE)).toStrictEqual(bundled);
});

test('a reader that cannot start is an error with a code', async () => {
  vi.mocked(ownProgram).mockReturnValueOnce([join(cwd, 'no-node')]);
  expect(await failureOf(read(EXAMPLE))).toMatch(/^internal The plan was not read.*ENOENT/);
});

test('atLine keeps the code and the advice', () => {
  const error = new SaidsoError('conflict', 'It has begun.', 'Rename it.');
  expect(atLine('a.yaml', 3, error).toJSON()).toEqual({
    code: 'conflict',
    message: 'a.yaml, line 3: It has begun.',
    next: 'Rename it.',
    details: { line: 3 },
  });
});
