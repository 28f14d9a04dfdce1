// Stands between a home and its link's command, and does to the frames what the rules in a file say at that moment:
//   node faulty-line.mjs RULES COMMAND…
// Each rule is for a direction, `down` or `up`. RULES.down and RULES.up get a line with the size of each piece of a bundle that passes.
import { spawn } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const [file, program, ...args] = process.argv.slice(2);
const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
const rulesFor = (direction) => JSON.parse((existsSync(file) && readFileSync(file, 'utf8')) || '{}')[direction] ?? {};

async function pass(direction, body, write) {
  const { replace = [], passesUnder = 0, damages = 0, holdsAfter = Number.POSITIVE_INFINITY } = rulesFor(direction);
  const [, piece] = /"piece":"([^"]*)"/.exec(body) ?? [];
  let text = replace.reduce((each, [pattern, by]) => each.replace(new RegExp(pattern, 'g'), by), body);
  if (piece) {
    appendFileSync(`${file}.${direction}`, `${Buffer.byteLength(piece, 'base64')}\n`);
    const passed = readFileSync(`${file}.${direction}`, 'utf8').split('\n').length - 1;
    const at = piece.length - 40;
    if (passed <= damages)
      text = text.replace(piece, `${piece.slice(0, at)}${piece[at] === 'A' ? 'B' : 'A'}${piece.slice(at + 1)}`);
    // Other frames go on meanwhile.
    while (passed > holdsAfter && piece.length >= passesUnder && rulesFor(direction).holdsAfter !== undefined) await sleep(20);
  }
  write(`Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`);
}

function carry(direction, from, to) {
  let pending = Buffer.alloc(0);
  from.on('data', (chunk) => {
    pending = Buffer.concat([pending, chunk]);
    for (;;) {
      const header = /^\nsaidso-relay \d+\n|^Content-Length: (\d+)\r\n\r\n/.exec(pending.toString('latin1', 0, 100));
      const end = header && header[0].length + Number(header[1] ?? 0);
      if (!header || pending.length < end) return;
      if (header[1]) pass(direction, pending.toString('utf8', header[0].length, end), (frame) => to.write(frame));
      else to.write(header[0]);
      pending = pending.subarray(end);
    }
  });
  for (const [stream, event] of [
    [from, 'end'],
    [to, 'error'],
  ])
    stream.on(event, () => process.exit(0));
}

carry('down', process.stdin, child.stdin);
carry('up', child.stdout, process.stdout);
