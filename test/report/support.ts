// Plain facts to render, and real parsers to read the result.
import MarkdownIt from 'markdown-it';
import { SaxesParser } from 'saxes';

export const at = (seconds) => new Date(Date.UTC(2030, 0, 1) + seconds * 1000).toISOString();

export const attempt = (from, to, state = 'succeeded') => ({
  dispatch: `D${from}`,
  state,
  startedAt: at(from),
  endedAt: to === null ? null : at(to),
  usage: null,
});

export function task(name, more = {}) {
  const { attempts = [attempt(0, 10)], outcome = 'succeeded' } = more;
  return {
    ...{ name, isTask: true, host: null, outcome, state: 'succeeded', cause: null, reason: null, summary: null, because: null },
    ...{
      held: null,
      landing: null,
      changes: null,
      check: null,
      reviews: [],
      verdict: null,
      reviewer: null,
      usage: null,
      attempts,
    },
    ...{ startedAt: attempts[0]?.startedAt ?? null, endedAt: attempts.at(-1)?.endedAt ?? null, ...more },
  };
}

export const failed = (name, more = {}) =>
  task(name, { outcome: 'failed', state: 'failed', attempts: [attempt(0, 10, 'failed')], ...more });

export function report(tasks, more = {}) {
  const counts = {};
  for (const { outcome } of tasks) counts[outcome] = (counts[outcome] ?? 0) + 1;
  const totals = { run: 'R1', workedMs: 60_000, workingSince: null, usage: null, timeLimitMs: null, tokenLimit: null };
  const run = { id: 'R1', name: 'night' };
  return { run, at: at(60), land: null, counts, remaining: 0, needs: [], toMerge: [], totals, tasks, ...more };
}

const parser = new MarkdownIt({ html: true, linkify: true });

/** `prose` is all that is not code, and `shape` is the document without its words. */
export function readMarkdown(markdown) {
  const blocks = parser.parse(markdown, {});
  const tokens = blocks.flatMap((token) => token.children ?? token);
  const contentOf = (...types) => tokens.filter(({ type }) => types.includes(type)).map(({ content }) => content);
  const rows = [];
  for (const [index, { type }] of blocks.entries()) {
    if (type === 'tr_open') rows.push([]);
    if (type === 'th_open' || type === 'td_open')
      rows.at(-1).push(blocks[index + 1].children.map(({ content }) => content).join(''));
  }
  return {
    shape: tokens.map(({ type, info }) => type + info),
    prose: contentOf('text').join('\n'),
    code: contentOf('code_inline', 'fence'),
    mermaid: tokens.find(({ info }) => info === 'mermaid')?.content,
    table: rows.slice(1).map((row) => Object.fromEntries(row.map((cell, index) => [rows[0][index], cell]))),
  };
}

/** Throws unless it is well-formed XML 1.0. */
export function readJunit(xml) {
  const open = [{ children: [], text: '' }];
  const reader = new SaxesParser();
  reader.on('opentag', ({ name, attributes }) => {
    const element = { tag: name, ...attributes, children: [], text: '' };
    open.at(-1).children.push(element);
    open.push(element);
  });
  reader.on('text', (text) => (open.at(-1).text += text));
  reader.on('closetag', () => open.pop());
  reader.write(xml).close();
  const [suite] = open[0].children[0].children;
  const cases = suite.children.filter(({ tag }) => tag === 'testcase');
  const verdictOf = ({ children }) => children.find(({ tag }) => tag !== 'system-out')?.tag ?? 'passed';
  return { suite, cases, verdicts: cases.map((each) => [each.name, verdictOf(each)]) };
}
