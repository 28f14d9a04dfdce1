// npm run picture: runs a plan of scripted workers, opens the page in a private tmux, and saves its screen as docs/page.svg.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';

const [COLUMNS, ROWS, CELL, LINE, MARGIN] = [96, 25, 8.4, 18, 14];
const FILLS = { 2: '#8b949e', 31: '#ff7b72', 32: '#56d364', 33: '#e3b341', 36: '#56d4dd' };

const scripts = {
  schema: 'seq 24 > schema.sql; saidso done "Added the orders table, with an index on customer"',
  api: `seq 61 > api.js; echo '$ npm test'; echo 'orders: 7 passed, 1 failed'; echo '  expected 19.99, got 19.990000000000002'
    saidso ask 'Prices are floats in the old code. How should POST /orders store them?' --options 'Integer cents,Keep floats'`,
  ui: 'seq 38 > form.js; saidso heartbeat --phase "styling the form"; sleep 600',
  docs: 'seq 12 > orders.md; saidso done "Documented the order fields"',
};
const task = (name, text, more) => [name, { task: text, command: ['sh', '-c', scripts[name] ?? 'saidso done'], ...more }];
const plan = {
  defaults: { cwd: 'shop', worktree: true, background: true, check: 'sh test.sh' },
  tasks: Object.fromEntries([
    task('schema', 'Add an orders table.'),
    task('api', 'Add POST /orders.', { after: 'schema' }),
    task('ui', 'Add the order form.', { after: 'schema' }),
    task('docs', 'Document orders.', { after: 'schema' }),
    task('publish', 'Publish the docs.', { after: 'docs', gate: 'Publish the docs before the API ships?' }),
    task('tests', 'Test an order from end to end.', { after: ['api', 'ui'] }),
  ]),
};

function svgOf(captured) {
  const style = { bold: false, dim: false, colour: undefined };
  const lines = captured.split('\n').map((line, row) => {
    let column = 0;
    const spans = line.split(/\p{Cc}\[([\d;]*)m/u).flatMap((part, at) => {
      if (at % 2 === 1) {
        for (const code of part.split(';').map(Number)) {
          if (code === 0) Object.assign(style, { bold: false, dim: false, colour: undefined });
          if (code === 1 || code === 2) style[code === 1 ? 'bold' : 'dim'] = true;
          if (code > 30 && code < 40) style.colour = FILLS[code];
        }
        return [];
      }
      const x = (MARGIN + column * CELL).toFixed(1);
      column += part.length;
      if (part.trim() === '') return [];
      const fill = style.colour ?? (style.dim ? FILLS[2] : '#e6edf3');
      const escaped = part.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
      return `<text x="${x}" y="${MARGIN + (row + 0.8) * LINE}" textLength="${(part.length * CELL).toFixed(1)}" fill="${fill}"${style.bold ? ' font-weight="bold"' : ''}>${escaped}</text>`;
    });
    return spans.join('');
  });
  const size = `width="${Math.ceil(COLUMNS * CELL + 2 * MARGIN)}" height="${lines.length * LINE + 2 * MARGIN}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="ui-monospace, Menlo, 'DejaVu Sans Mono', monospace" font-size="14" xml:space="preserve">
<title>saidso status --watch</title>
<rect ${size} rx="8" fill="#0d1117"/>
${lines.filter(Boolean).join('\n')}
</svg>\n`;
}

const scratch = mkdtempSync(join(tmpdir(), 'saidso-picture-'));
const [shop, bin] = [join(scratch, 'shop'), join(scratch, 'bin')];
const env = { HOME: scratch, PATH: `${bin}:${dirname(process.execPath)}:${process.env.PATH}`, LANG: 'C.UTF-8' };
const run = (program, ...args) => execFileSync(program, args, { env, cwd: shop, encoding: 'utf8' });
const tmux = (...args) => run('tmux', '-u', '-f', '/dev/null', '-S', join(scratch, 'tmux'), ...args);

/** Resolves to the screen, with its colours. */
async function shows(...patterns) {
  for (let tries = 0; ; await sleep(100)) {
    const screen = tmux('capture-pane', '-ep').trimEnd();
    if (patterns.every((pattern) => pattern.test(stripVTControlCharacters(screen)))) return screen;
    if (++tries > 600) throw new Error(`The page never showed ${patterns}:\n${screen}`);
  }
}

for (const folder of [shop, bin]) mkdirSync(folder);
symlinkSync(resolve('dist/saidso.cjs'), join(bin, 'saidso'));
writeFileSync(join(scratch, 'orders.json'), JSON.stringify(plan));
writeFileSync(join(shop, 'test.sh'), 'test -s schema.sql\n');
run('sh', '-c', 'git init -q && git add -A && git -c user.name=Shop -c user.email=shop@example.com commit -qm Begin');
try {
  const script = 'saidso run create orders && saidso plan ../orders.json && saidso status --watch; sleep 600';
  tmux('new-session', '-d', '-x', String(COLUMNS), '-y', String(ROWS), 'sh', '-c', script);
  await shows(/2 need you/, /styling/);
  tmux('send-keys', 'Home', 'Down');
  writeFileSync('docs/page.svg', svgOf(await shows(/^> ! api/m, /1 file changed/, /19\.99/)));
} finally {
  // An open page would start the daemon again.
  tmux('send-keys', 'q');
  // Its workers are in the background, and would outlast tmux.
  tmux(
    'new-session',
    '-d',
    '-s',
    'last',
    'saidso run join orders; saidso task cancel --all; saidso daemon stop; tmux wait-for -S over',
  );
  tmux('wait-for', 'over');
  tmux('kill-server');
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
}
