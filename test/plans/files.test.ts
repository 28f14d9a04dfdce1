import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { afterAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { taskSpec } from '../../protocol/tasks.ts';
import { PlanDocument } from '../../src/plans/document.ts';
import { planTextOf } from '../../src/plans/files.ts';
import { planSchema, TASK_KEYS } from '../../src/plans/keys.ts';
import type { Plan } from '../../src/plans/plan.ts';
import { readTasks } from '../../src/plans/tasks.ts';

const ROOT = join(import.meta.dirname, '../..');
const cwd = mkdtempSync(join(tmpdir(), 'saidso-plans-'));
const env = { HOME: '/home/ada' };
const published = JSON.parse(readFileSync(join(ROOT, 'protocol/plan.schema.json'), 'utf8'));
const fitsSchema = new Ajv({ strict: true, allowUnionTypes: true }).compile(published);
const EXAMPLE = `jobs: 3
defaults: { agent: claude, worktree: true, check: npm test }
tasks:
  schema: Add an orders table.
  api: { after: [schema], task: Add POST /orders. }
  lint: { after: [schema], task: Fix the lint., command: [./fix-lint.sh], background: true }
  ship:
    after: [api, lint]
    gate: Ship it?
    task: |
      Write the release note.
      Mention: the new table, and the new endpoint.
`;
const HEAD = 'defaults: { agent: claude }\ntasks:\n';

afterAll(() => rmSync(cwd, { recursive: true }));

function save(name: string, content: string | Buffer): string {
  writeFileSync(join(cwd, name), content);
  return join(cwd, name);
}

async function readPlan(source, { HOME }) {
  return readTasks(new PlanDocument(planTextOf(source)), { folder: cwd, home: HOME });
}

const read = (text: string): Promise<Plan> => readPlan({ text, cwd }, env);
const repeat = (count: number, each: (at: number) => string): string =>
  Array.from({ length: count }, (_, at) => each(at)).join('');

/** The specs by name, without the default cwd. The plan must fit the published schema too. */
async function specsOf(text: string): Promise<Record<string, object>> {
  const { tasks } = await read(text);
  expect(fitsSchema(parse(text, { merge: true })), JSON.stringify(fitsSchema.errors)).toBe(true);
  return Object.fromEntries(
    tasks.map(({ spec }) => {
      expect(taskSpec.parse(spec)).toStrictEqual(spec);
      const { name, ...rest } = spec;
      if (rest.cwd === cwd) delete rest.cwd;
      return [name, rest];
    }),
  );
}

async function failureOf(reading: Promise<Plan>): Promise<string> {
  const error = await reading.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(SaidsoError);
  return `${error.code} ${error.details?.line ? `line ${error.details.line}: ` : ''}${error.message} NEXT ${error.next}`;
}

test('a plan with defaults, a command and a gate is read', async () => {
  const shared = { worktree: true, check: 'npm test' };
  const agent = { agent: 'claude', ...shared };
  expect(await specsOf(EXAMPLE)).toStrictEqual({
    schema: { task: 'Add an orders table.', ...agent },
    api: { task: 'Add POST /orders.', after: ['schema'], ...agent },
    lint: { task: 'Fix the lint.', after: ['schema'], command: ['./fix-lint.sh'], background: true, ...shared },
    ship: { task: expect.stringMatching(/^Write.*\nMention: .*\n$/), after: ['api', 'lint'], gate: 'Ship it?', ...agent },
  });
});

test('the keys fill every member of a spec', () => {
  expect(new Set(['name', ...[...TASK_KEYS.values()].map(({ field }) => field)])).toEqual(new Set(Object.keys(taskSpec.shape)));
});

test('the published schema is current (npm run generate), and rejects unknown keys', () => {
  expect(published).toEqual(planSchema());
  const plans = [
    { tasks: { a: { needs: ['b'] } } },
    { tasks: { a: 'Go' }, job: 1 },
    { tasks: { a: 'Go' }, defaults: { agnet: 'claude' } },
    { tasks: { a: { command: 'npm test' } } },
  ];
  expect(plans.filter((plan) => fitsSchema(plan))).toEqual([]);
});

test.for<[string, string | Buffer]>([
  ['CRLF', EXAMPLE.replaceAll('\n', '\r\n')],
  ['CR', EXAMPLE.replaceAll('\n', '\r')],
  ['a byte-order mark', `\ufeff${EXAMPLE}`],
  ['UTF-16', Buffer.from(`\ufeff${EXAMPLE}`, 'utf16le')],
  ['document marks and comments', `%YAML 1.1\n---\n# Orders\n${EXAMPLE}---\n`],
  ['JSON on one line', JSON.stringify({ $schema: 'plan.schema.json', ...parse(EXAMPLE) })],
  ['JSON with tabs', JSON.stringify(parse(EXAMPLE), null, '\t')],
])('a file with %s gives the same specs', async ([, content]) => {
  const file = save('plan.yaml', content);
  const plan = await readPlan({ file }, env);
  expect(plan.options.jobs).toBe(3);
  expect(plan.tasks.map(({ spec }) => spec)).toStrictEqual((await read(EXAMPLE)).tasks.map(({ spec }) => spec));
});

test('names stay as written, in the order of the file', async () => {
  const names = ['1', '10', '2', '__proto__', 'constructor', 'no', 'null', '007', '1.0', 'é'];
  const { tasks, jobs } = await read(
    `${HEAD}${names.map((name) => `  ${name}: Go\n`).join('')}  z: { task: Go, after: [${names}] }`,
  );
  expect(jobs).toBeUndefined();
  expect(tasks.map(({ spec }) => spec.name)).toEqual([...names, 'z']);
  expect(tasks.at(-1)?.spec.after).toEqual(names);
});

test('values stay as written, and each kind takes its usual spellings', async () => {
  const specs = await specsOf(`defaults: { task: Go, command: [true] }
tasks:
  words: { command: [sleep, 1.50, null, ~, no, 0x10, ''], check: false, setup: true, task: 1e3, worktree: yes, base: 0123456 }
  times: { check: x, check-timeout: 500ms, check-attempts: 2, start-timeout: 1.5, silent-after: 10m, setup: x, setup-timeout: 2h }
  off: { background: off, split: no, worktree: false, close-on-done: on, after: [], retries: 0 }
  one: { after: words }
  two:
    after: words, times, words
    task: "Fix #12\\u2028in C#" # a comment
  bare:
`);
  const usual = { task: 'Go', command: ['true'] };
  expect(specs).toStrictEqual({
    words: {
      task: '1e3',
      command: ['sleep', '1.50', 'null', '~', 'no', '0x10', ''],
      check: 'false',
      setup: 'true',
      worktree: true,
      base: '0123456',
    },
    times: {
      ...usual,
      check: 'x',
      checkTimeoutMs: 500,
      checkAttempts: 2,
      startTimeoutMs: 1500,
      silentAfterMs: 600_000,
      setup: 'x',
      setupTimeoutMs: 7_200_000,
    },
    off: { ...usual, closeOnDone: true, retries: 0 },
    one: { ...usual, after: ['words'] },
    two: { ...usual, task: 'Fix #12\u2028in C#', after: ['words', 'times', 'words'] },
    bare: usual,
  });
});

test("paths start at the plan's folder, and those of another host stay as written", async () => {
  mkdirSync(join(cwd, 'texts'));
  save('texts/a.md', Buffer.from('\ufeffFrom a file\n', 'utf16le'));
  save('result.json', '{"type":"array"}');
  const usual = { agent: 'pi', task: 'From a file\n' };
  expect(
    await specsOf(`defaults: { agent: pi, task-file: texts/a.md }
tasks:
  near: { cwd: texts, tmux-socket: tmux.sock, schema: result.json }
  home: { cwd: ~, tmux-socket: ~/tmux.sock, task: Own }
  far: { host: box, cwd: ~/app, tmux-socket: tmux.sock }
  inline: { host: box, schema: { type: object, properties: { n: { maximum: 1.50, enum: [no, null, true] } } } }
`),
  ).toStrictEqual({
    near: { ...usual, cwd: join(cwd, 'texts'), tmuxSocket: join(cwd, 'tmux.sock'), schema: { type: 'array' } },
    home: { ...usual, task: 'Own', cwd: '/home/ada', tmuxSocket: '/home/ada/tmux.sock' },
    far: { ...usual, host: 'box', cwd: '~/app', tmuxSocket: 'tmux.sock' },
    inline: { ...usual, host: 'box', schema: { type: 'object', properties: { n: { maximum: 1.5, enum: ['no', null, true] } } } },
  });
});

test.for<[string, string, object]>([
  ['agent: pi, args: [-x], coordinator: true', 'command: [ls]', { command: ['ls'] }],
  ['agent: pi, args: [-x], coordinator: true', '', { agent: 'pi', command: ['-x'], coordinator: true }],
  ['agent: pi, args: [-x]', 'agent: codex', { agent: 'codex' }],
  ['agent: pi, args: [-x]', 'agent: pi, command: [-y]', { agent: 'pi', command: ['-y'] }],
  ['agent: pi, args: [-x]', 'args: []', { agent: 'pi' }],
  ['agent: pi, command: [-x]', '', { agent: 'pi', command: ['-x'] }],
  ['agent: pi, command: [-x]', 'args: [-y]', { agent: 'pi', command: ['-y'] }],
  ['command: [ls]', 'agent: pi', { agent: 'pi' }],
  ['agent: pi, background: true', 'split: true', { agent: 'pi', split: true }],
  ['agent: pi, background: true', 'split: false', { agent: 'pi', background: true }],
  ['agent: pi, background: true', 'tmux-session: s', { agent: 'pi', tmuxSession: 's' }],
  ['agent: pi, split: true', 'host: box', { agent: 'pi', host: 'box' }],
  ['agent: pi, check: x, check-timeout: 1, check-attempts: 2, gate: Go?', 'check: null, gate: null', { agent: 'pi' }],
  ['agent: pi, worktree: true, base: main, setup-timeout: 1', 'worktree: false', { agent: 'pi' }],
  ['agent: pi, check-attempts: 2', 'check: x', { agent: 'pi', check: 'x', checkAttempts: 2 }],
  ['agent: pi, env: { A: 1.50, B: no }', 'env: { B: null, C: "" }', { agent: 'pi', extraEnv: { A: '1.50', C: '' } }],
  ['agent: pi, env: { A: b }', 'env: null', { agent: 'pi' }],
])('the defaults { %s } under { %s }', async ([defaults, own, expected]) => {
  expect(await specsOf(`defaults: { task: Go, ${defaults} }\ntasks:\n  a: { ${own} }`)).toStrictEqual({
    a: { task: 'Go', ...expected },
  });
});

test('the tasks that defaults wait for wait neither for themselves nor for one another', async () => {
  const { tasks } = await read('defaults: { agent: pi, after: [a, b] }\ntasks: { a: Go, b: Go, c: Go }');
  expect(tasks.map(({ spec }) => spec.after)).toEqual([undefined, undefined, ['a', 'b']]);
});

test('a key from defaults or an anchor has the line where it was written', async () => {
  const text = `x-first: &first { check: one, retries: 1 }
x-second: &second
  check: two
  after:
    - b
    - c
defaults:
  agent: pi
tasks:
  a:
    retries: 5
    <<: [*first, *second]
    task: Go
`;
  await specsOf(text);
  expect((await read(text)).tasks).toStrictEqual([
    {
      spec: { name: 'a', task: 'Go', agent: 'pi', check: 'one', retries: 5, after: ['b', 'c'], cwd },
      line: 10,
      lines: { name: 10, task: 13, agent: 8, check: 1, retries: 11, after: 4 },
      afterLines: [5, 6],
    },
  ]);
});

/** The keys of a task, from line 4 on. */
const inTask = (...keys: string[]): string => `${HEAD}  a:\n${keys.map((key) => `    ${key}\n`).join('')}`;

test.for<[string, string, number, RegExp]>([
  ['nothing', '# To do\n', 1, /is empty.*tasks:/],
  ['a list at the top', '- a\n- b', 1, /not a list/],
  ['a list of tasks', 'jobs: 1\ntasks:\n  - name: a', 2, /not a list.*no dash/],
  ['no tasks', 'jobs: 1\ntasks:\n', 2, /no tasks/],
  ['tasks under jobs', 'jobs:\n  a: Go', 1, /jobs takes a whole number/],
  ['a misspelt section', `${HEAD}  a: Go\ndefault: {}`, 4, /Did you mean defaults\?/],
  ["a task's key at the top", 'agent: pi', 1, /no key "agent".*defaults/],
  ['a misspelt key', inTask('task: Go', 'chek: x'), 5, /Did you mean check\?/],
  ['needs', inTask('needs: [b]'), 4, /no key "needs".*Its keys are .*after/],
  ['dependsOn', inTask('dependsOn: [b]'), 4, /Its keys are .*after/],
  ['check_timeout', inTask('check_timeout: 1'), 4, /Did you mean check-timeout\?/],
  ['constructor as a key', inTask('constructor: 1'), 4, /no key "constructor"/],
  ['env as a list', inTask('env: [A=b]'), 4, /a map, as in/],
  ['a variable with = in its name', inTask('task: Go', 'env: { A=b: c }'), 5, /env cannot be used/],
  ['check-attempts with no check', inTask('task: Go', 'check-attempts: 2'), 5, /goes with the key check/],
  ['a repeated name', `${HEAD}  1: Go\n  b: Go\n  "1": Go`, 5, /repeated.*line 3/],
  ['a repeated key', inTask('task: Go', 'task: Stop'), 5, /repeated.*line 4/],
  ['a name with a space', `${HEAD}  add orders: Go`, 3, /holds a space/],
  ['no text', inTask('retries: 1'), 3, /no text.*task-file/],
  ['an empty text', inTask('task: " "'), 4, /task cannot be used \(is empty/],
  ['nothing to run', 'tasks:\n  a: Go', 2, /nothing to run.*agent: claude/],
  ['two texts', inTask('task: Go', 'task-file: a.md'), 4, /task-file on line 5/],
  ['two places', inTask('task: Go', 'split: true', 'background: true'), 5, /split cannot go with the key background/],
  [
    'coordinator with no agent',
    'defaults: { command: [ls] }\ntasks:\n  a: { task: Go, coordinator: true }',
    3,
    /goes with the key agent/,
  ],
  ['a simple command as a string', inTask('command: npm run lint'), 4, /list of words, as in \[npm, test\]/],
  ['a shell line as a command', inTask('command: make && echo "ok"'), 4, /\[sh, -c, /],
  ['a colon in an argument', inTask('command: [echo, a: b]'), 4, /quotes/],
  ['an unknown agent', inTask('agent: cluade'), 4, /Did you mean claude\?/],
  ['a bad duration', inTask('check-timeout: 10 minutes'), 4, /such as 500ms/],
  ['a bad switch', inTask('worktree: maybe'), 4, /true or false/],
  ['a bad number', inTask('retries: -1'), 4, /whole number/],
  ['too many retries', inTask('task: Go', 'retries: 101'), 5, /retries cannot be used.*100/],
  ['gate: false', inTask('gate: false'), 4, /gate: null/],
  ['a tab', `${HEAD}\ta: Go`, 3, /Tabs are not allowed/],
  ['a no-break space', `${HEAD}\u00a0\u00a0a: Go`, 3, /U\+00A0/],
  ['a no-break space after a key', `jobs:\u00a03\n${HEAD}  a: Go`, 1, /U\+00A0/],
  ['a code fence', `\`\`\`yaml\n${EXAMPLE}\`\`\`\n`, 1, /"```yaml"/],
  ['a comment in JSON', '// Orders\n{\n  "tasks": { "a": "Go" }\n}', 1, /"\/\/ Orders"/],
  ['a comment inside JSON', '{\n  // Orders\n  "tasks": { "a": "Go" }\n}', 2, /\/\/ Orders/],
  ['a colon in text', inTask('task: Fix this: the lint'), 4, /Fix this: the lint.*quotes/],
  ['a # in text', inTask('task: Fix issue #12'), 4, /"#12" for a comment.*quotes/],
  ['a # at the start of text', inTask('gate: #12 is fixed?'), 4, /for a comment/],
  ['a # in a quoted part', inTask("check: grep 'a # b' notes"), 4, /for a comment/],
  ['a comma in { }', `${HEAD}  a: { task: Build, check }`, 3, /"check" stands alone.*quotes/],
  ['a test in brackets', inTask('check: [ -f done ]'), 4, /takes text.*quotes/],
  ['a negated check', inTask('check: ! grep TODO notes'), 4, /tag.*quotes/],
  ['a tag', inTask('task: !include a.md'), 4, /"!include".*task-file/],
  ['a backtick', inTask('task: `ls` fails'), 4, /cannot start.*quotes/],
  ['an open quote', `${inTask('task: "Go')}  b: Go\n  c: Go\n`, 4, /Missing closing "quote/],
  ['an open bracket', `${inTask('after: [b,', '  c')}  b: Go\n`, 4, /end with a \]/],
  ['bad indentation', `${inTask('task: Go')}   retries: 1\n`, 5, /same column/],
  ['two documents', `${HEAD}  a: Go\n---\n${HEAD}  b: Go`, 4, /second YAML document/],
  ['an unknown alias', `x-a: &shared {}\n${HEAD}  a: *shard`, 4, /Did you mean shared\?/],
  ['a recursive alias', `${HEAD}  a: &a\n    <<: *a`, 4, /its own anchor/],
  ['a merge of text', inTask('<<: shared'), 4, /merges maps/],
])('%s is refused with its line and advice', async ([, text, line, pattern]) => {
  const failure = await failureOf(read(text));
  expect(failure).toMatch(new RegExp(`^invalid_params line ${line}: `));
  expect(failure).toMatch(pattern);
});

test('what is not a readable file is refused, and never waited for', async () => {
  execFileSync('mkfifo', [join(cwd, 'pipe')]);
  const file = (name: string): Promise<string> => failureOf(readPlan({ file: join(cwd, name) }, env));
  save('latin.yaml', Buffer.from('tasks: { a: Café }', 'latin1'));
  save('broken.json', '{,}');
  expect(await file('missing.yaml')).toMatch(/^not_found There is no file .*missing.yaml/);
  expect(await file('.')).toMatch(/^invalid_params .* is a folder/);
  expect(await file('pipe')).toMatch(/^invalid_params .* is a pipe/);
  expect(await file('latin.yaml')).toMatch(/^invalid_params .* not valid UTF-8/);
  expect(await failureOf(read(inTask('task-file: missing.md')))).toMatch(/^not_found line 4: .*missing.md/);
  expect(await failureOf(read(inTask('task-file: pipe')))).toMatch(/^invalid_params line 4: .* is a pipe/);
  expect(await failureOf(read(inTask('task: Go', 'schema: broken.json')))).toMatch(/line 5: .* not valid JSON/);
});

test('10,000 tasks can each be an alias of one anchor', async () => {
  const { tasks } = await read(`x-a: &a { task: Go }\n${HEAD}${repeat(LIMITS.tasksPerRun, (at) => `  t${at}: *a\n`)}`);
  expect([tasks.length, tasks.at(-1)?.spec.name, tasks.at(-1)?.line]).toEqual([10_000, 't9999', 10_003]);
});

test.for<[string, () => string, RegExp]>([
  ['too many tasks', () => HEAD + repeat(10_001, (at) => `  t${at}: Go\n`), /line 10003: There are 10001 tasks/],
  [
    'a billion laughs',
    () => `x-0: &a0 lol\n${repeat(12, (at) => `x-${at + 1}: &a${at + 1} [${`*a${at},`.repeat(10)}]\n`)}`,
    /line 9: With its aliases/,
  ],
  ['deep nesting', () => `\ntasks: ${'['.repeat(100_000)}`, /line 2: .*nested/],
  [
    'deep nesting through aliases',
    () => `x-0: &a0 a\n${repeat(99, (at) => `x-${at + 1}: &a${at + 1} [*a${at}]\n`)}`,
    /line 65: .*nested/,
  ],
  ['too many tokens', () => '\n'.repeat(LIMITS.planTokens + 1), /line \d+: .*2000000/],
  [
    'too many edges',
    () =>
      `defaults: { agent: pi, after: [${repeat(1000, (at) => `a${at},`)}] }\ntasks:\n${repeat(300, (at) => `  t${at}: Go\n`)}`,
    /line 203: The after lists/,
  ],
  [
    'too much inherited text',
    () => `defaults: { agent: pi, task: ${'a'.repeat(2 ** 20)} }\ntasks:\n${repeat(99, (at) => `  t${at}:\n`)}`,
    /line 66: With their defaults/,
  ],
  ['too long a task file', () => inTask(`task-file: ${save('long.md', 'a'.repeat(LIMITS.textBytes + 1))}`), /line 4: .*1 MiB/],
])('%s is past a limit', async ([, text, pattern]) => {
  const failure = await failureOf(read(text()));
  expect(failure).toMatch(/^limit_exceeded /);
  expect(failure).toMatch(pattern);
});

test('too long a file is past a limit', async () => {
  const file = save('huge.yaml', '');
  truncateSync(file, 2 ** 33);
  expect(await failureOf(readPlan({ file }, env))).toMatch(/^limit_exceeded .*longer than 16 MiB/);
});
