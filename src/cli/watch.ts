// Keeps a page on the terminal, and redraws it when it, the time or the window changes.
import { stripVTControlCharacters } from 'node:util';
import { paint } from './render/style.ts';
import { clip } from './render/table.ts';
import { write } from './streams.ts';

// The alternate screen, with no cursor and no wrapping.
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l';
const LEAVE = '\x1b[?7h\x1b[?25h\x1b[?1049l';
const SCROLL_KEYS: Record<string, number> = {
  j: 1,
  '\x1b[B': 1,
  k: -1,
  '\x1b[A': -1,
  ' ': 20,
  '\x1b[6~': 20,
  b: -20,
  '\x1b[5~': -20,
};

export type Page = (width: number) => string[];

function fitted(line: string, width: number): string {
  const plain = stripVTControlCharacters(line);
  const clipped = clip(plain, width);
  return clipped === plain ? line : clipped;
}

async function watchOnTerminal(pages: AsyncIterable<Page>): Promise<void> {
  let page: Page = () => [];
  let [top, drawn] = [0, ''];
  const draw = (): void => {
    const [width, height] = [process.stdout.columns || 80, process.stdout.rows || 24];
    const all = page(width);
    const room = all.length > height ? Math.max(1, height - 1) : height;
    top = Math.max(0, Math.min(top, all.length - room));
    const footer =
      all.length > height ? [paint('dim', `lines ${top + 1}-${top + room} of ${all.length}; j and k scroll, q quits`)] : [];
    // Each line is cleared before it is written: clearing after a full line would take its last character.
    const rows = [...all.slice(top, top + room), ...footer].map((line) => fitted(line, width));
    const frame = Array.from({ length: height }, (_, at) => `\x1b[${at + 1}H\x1b[2K${rows[at] ?? ''}`).join('');
    if (`${width}${frame}` !== drawn) write(1, frame);
    drawn = `${width}${frame}`;
  };

  write(1, ENTER);
  process.once('exit', () => write(1, LEAVE));
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(0));
  process.stdout.on('resize', draw);
  if (process.stdin.isTTY) {
    process.stdin.setRawMode(true).on('data', (bytes) => {
      for (const [key] of bytes.toString().matchAll(/\p{Cc}\[\d?[A-Z~]|./gsu)) {
        if (key === 'q' || key === '\x03') process.exit(0);
        top += SCROLL_KEYS[key] ?? 0;
      }
      draw();
    });
  }
  const ticker = setInterval(draw, 1000);
  try {
    for await (page of pages) draw();
  } finally {
    // So that an error is printed where it can be read.
    clearInterval(ticker);
    write(1, LEAVE);
    process.removeAllListeners('exit');
  }
}

export async function watch(pages: AsyncIterable<Page>): Promise<undefined> {
  if (process.stdout.isTTY) await watchOnTerminal(pages);
  else {
    let last = '';
    for await (const page of pages) {
      const text = `${page(80).join('\n')}\n\n`;
      if (text !== last) write(1, text);
      last = text;
    }
  }
}
