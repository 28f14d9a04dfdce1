// Plays an agent or a coordinator: stand-in.mjs [ANYTHING…] CONTROL_SOCKET NAME
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';

const [controlPath, name] = process.argv.slice(-2);
const control = connect(controlPath);
const children = new Set();
let typed = '';
let client;

const library = () => import(new URL('../../dist/client.js', import.meta.url));

const actions = {
  // Coding agents give each command a session of its own, so by default so does this.
  async run({ argv, input = '', inputBase64, env = process.env, cwd, ownSession = true }) {
    const child = spawn(argv[0], argv.slice(1), { env, cwd, detached: ownSession });
    children.add(child);
    child.stdin.on('error', () => {}).end(inputBase64 === undefined ? input : Buffer.from(inputBase64, 'base64'));
    const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    children.delete(child);
    return { status, stdout, stderr };
  },
  async call({ method, params }) {
    client ??= (await library()).connect();
    return (await client).call(method, params);
  },
  async evaluate({ source, argument }) {
    return new Function(`return ${source}`)()(argument, await library());
  },
  typed: () => typed,
};

function leave() {
  for (const child of children) child.kill('SIGKILL');
  process.exit(0);
}

if (process.stdin.isTTY) process.stdin.on('error', () => {}).on('data', (keys) => (typed += keys));
control.on('close', leave);
control.write(
  `${JSON.stringify({ name, pid: process.pid, env: process.env, cwd: process.cwd(), argv: process.argv.slice(2, -2) })}\n`,
);
createInterface({ input: control })
  .on('error', leave)
  .on('line', async (line) => {
    const { id, action, ...request } = JSON.parse(line);
    const reply = await Promise.resolve()
      .then(() => actions[action](request))
      .then(
        (value) => ({ value }),
        ({ message, code, next }) => ({ error: { message, code, next } }),
      );
    control.write(`${JSON.stringify({ id, ...reply })}\n`);
  });
