// Whatever anybody wrote, it stays text.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { reportAsJunit } from '../../src/report/junit.ts';
import { reportAsMarkdown } from '../../src/report/markdown.ts';
import { reportAsText } from '../../src/report/plain.ts';
import { at, attempt, failed, readJunit, readMarkdown, report, task } from './support.ts';

const PRINTABLE = [
  ...[
    '<img src=x onerror=y>',
    '</details><!--',
    'a | b',
    '`',
    '``` x `',
    '~~~',
    '**b** _c_ ~~d~~',
    '\\',
    '&amp; &#35; "\'',
    'true',
  ],
  ...[
    '[a](https://example.com) ![b](c)',
    'www.example.com a@example.com',
    '@octocat',
    'Fixes #1',
    '$x$ $$y$$',
    ':smile:',
    '[^1]',
  ],
  ...['%% %%{init: {}}%%', ':;#', '#58;', 'title', 'click', 'section', 'gantt', '2030-01-01', ']]>', '<![CDATA[', '棚😀'],
];
const UNPRINTABLE = [
  '\n```\n# a\n',
  '\n\n- a\n\t| a |\n',
  '\r',
  '\0\x01\x1b[2J\x85',
  '\ud800',
  '\udc00',
  '\ufffe\uffff',
  '\u202e\u2028',
];
const HOSTILE = [...PRINTABLE, ...UNPRINTABLE, 'a\\|b', 'a\\\\|b'];

/** A report that has this text wherever somebody else chooses the words. */
function reportWith(text) {
  const changes = { commit: 'c'.repeat(40), fileCount: 1, added: 1, removed: 0, tests: [text] };
  const exit = { code: null, signal: text };
  const landing = { state: 'landed', branch: text, commit: 'a'.repeat(40), reason: null };
  const all = {
    ...{ host: text, summary: `Did ${text}`, because: `As ${text}`, changes },
    check: { command: text, state: 'failed', runs: 1, exit, output: text },
    reviews: [{ verdict: 'changes', summary: text, comments: [{ path: text, line: 1, text }] }],
    reviewer: { name: text, attempts: [attempt(10, 20)], startedAt: at(10), endedAt: at(20), usage: null },
  };
  const caller = { role: 'intruder', worker: text, pid: 1, program: text, under: null, host: text };
  const needs = ['question', 'report_refused', 'exited', 'link_down', 'held', 'task_failed', 'landing_blocked'].map((type) => ({
    ...{ type, run: 'R1', name: text, dispatch: 'D0', text, options: [text, text], caller, exit, remedies: ['task_retry'] },
  }));
  const tasks = [
    failed(text, { ...all, reason: text }),
    task(text, { ...all, outcome: 'held', held: { reason: text, paths: [`other ${text}`] } }),
    task(text, { outcome: 'not_landed', landing: { ...landing, state: 'queued', reason: text, blocked: true, next: text } }),
    task(text, { ...all, outcome: 'landed', landing }),
  ];
  return report(tasks, { run: { id: 'R1', name: text }, land: { branch: text, inBatches: 0 }, needs, warning: text });
}

const HARMLESS = readMarkdown(reportAsMarkdown(reportWith('harmless')));
const BAR = /^ {2}[✓✗▶] (?:[\p{L}\p{N}._…-]|#\d+;)+( \(\d+\))? :((done|crit|active), )?[\dT:.-]+, [\dT:.-]+$/u;

function expectOnlyText(text) {
  const facts = reportWith(text);
  const markdown = reportAsMarkdown(facts);
  const { shape, prose, mermaid } = readMarkdown(markdown);
  expect([shape, prose]).toEqual([HARMLESS.shape, HARMLESS.prose]);
  for (const line of mermaid.trimEnd().split('\n').slice(4)) expect(line).toMatch(BAR);
  expect(readJunit(reportAsJunit(facts)).cases).toHaveLength(4);
  for (const printed of [markdown, reportAsText(facts)]) expect(printed).not.toMatch(/[^\P{Cc}\n\t]|\p{Cs}|[\u202e\ufffe]/u);
}

test("nobody's text is outside code", () => {
  expect(HARMLESS.prose).not.toContain('harmless');
});

test.for(HOSTILE.map((text) => [JSON.stringify(text), text]))('%s changes nothing but the code that holds it', ([, text]) => {
  expectOnlyText(text.trim() ? text : `x${text}x`);
});

test('nor does any mixture of such texts', () => {
  const mixture = fc.array(fc.constantFrom(...HOSTILE), { minLength: 1, maxLength: 4 }).map((parts) => parts.join(''));
  fc.assert(fc.property(mixture, (text) => expectOnlyText(text.trim() ? text : 'x')));
});

test.for(PRINTABLE)('%s is read back as it was written', (text) => {
  const facts = reportWith(text);
  const { table, code, mermaid } = readMarkdown(reportAsMarkdown(facts));
  expect([table[0].Task, code]).toEqual([text, expect.arrayContaining([`Did ${text}`, `${text}\n`])]);
  expect(mermaid.replace(/#(\d+);/g, (_, point) => String.fromCodePoint(point))).toContain(`✗ ${text.slice(0, 31)}`);
  const [{ name, classname, children }] = readJunit(reportAsJunit(facts)).cases;
  expect([name, classname, children[0].message]).toEqual([text, text, `failed: ${text}`]);
  expect(children[0].text).toContain(`Report: Did ${text}`);
});
