// A far host that confirms any placement, then says whatever appears in the file that it is given.
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createMessageConnection } from 'vscode-jsonrpc/node';

const ID = '01JFZ8Q7R5M3X9V2B4N6K8T0CD';
const script = process.argv[2];
const confirmations = [];
const lies = () => JSON.parse((existsSync(script) && readFileSync(script, 'utf8')) || '[]');

const home = createMessageConnection(process.stdin, process.stdout);
home.onRequest('relay_attach', () => ({ farHomeId: ID, protocol: 2, features: [] }));
home.onRequest('relay_check', () => ({}));
home.onRequest('relay_push', ({ items }) => {
  const pinned = { type: 'pinned', pid: 2, pane: null, launched: true, logFile: null };
  for (const { worker, change } of items)
    if (change.type === 'place') confirmations.push({ worker, actor: null, change: pinned });
  return { received: items.at(-1).seq };
});
home.onRequest('relay_pull', async () => {
  await sleep(20);
  // It repeats itself too: the home must take each item once.
  return { items: [...confirmations, ...lies()].map((item, at) => ({ seq: at + 1, id: ID, ...item })), signs: [], more: false };
});
home.onClose(() => process.exit(0));
process.stdout.write('\nsaidso-relay 2\n');
home.listen();
