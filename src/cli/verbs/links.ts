import type { Result } from '../../../protocol/methods.ts';
import { RELAY_MARKER } from '../../../protocol/version.ts';
import { relay } from '../../client/relay.ts';
import { lines, oneLine } from '../render/style.ts';
import { type Cell, table } from '../render/table.ts';
import { write } from '../streams.ts';
import type { Verb } from '../verb.ts';

function renderLinks({ links }: Result<'link_list'>): string {
  if (links.length === 0) return 'No links.';
  const rows = links.map(({ name, state, workers, queued, queuedBytes }): Cell[] => [
    name,
    { text: state, colour: state === 'up' ? 'green' : 'red' },
    String(workers),
    queued === 0 ? '0' : `${queued} (${Math.ceil(queuedBytes / 1024)} KiB)`,
  ]);
  const errors = links.map(({ name, state, lastError }) => {
    if (!lastError) return null;
    return state === 'up'
      ? `${name}, last error: ${oneLine(lastError.message)}`
      : `${name}: ${oneLine(lastError.message)}\nnext: ${oneLine(lastError.next)}`;
  });
  return lines(...table(['LINK', 'STATE', 'WORKERS', 'QUEUED'], rows), ...errors);
}

export const linkVerbs: Verb[] = [
  {
    name: 'link add',
    summary: 'Link another host, by default with: ssh -T NAME saidso relay',
    operands: ['NAME'],
    takesCommand: true,
    options: {},
    example: 'saidso link add build -- docker exec -i build saidso relay',
    async run(typed) {
      const command = typed.command.length > 0 ? typed.command : undefined;
      const params = { name: typed.operand(0), command, cwd: process.cwd(), env: process.env as Record<string, string> };
      typed.print(await typed.call('link_add', params), ({ link }) => `link ${link.name} is ${link.state}`);
    },
  },
  {
    name: 'link list',
    summary: 'List the links, with their last error and their queue',
    operands: [],
    options: {},
    example: 'saidso link list',
    run: async (typed) => typed.print(await typed.call('link_list', {}), renderLinks),
  },
  {
    name: 'link remove',
    summary: 'Remove a link that has no active dispatch',
    operands: ['NAME'],
    options: {},
    example: 'saidso link remove build',
    run: async (typed) =>
      typed.print(await typed.call('link_remove', { name: typed.operand(0) }), ({ link }) => `removed link ${link.name}`),
  },
];

export const relayVerb: Verb = {
  name: 'relay',
  summary: 'Be the far end of a link, on standard input and output',
  operands: [],
  options: {},
  example: 'saidso link add build -- ssh -T build saidso relay --home /srv/saidso',
  async run(typed) {
    if (process.stdin.isTTY) {
      // A home learns of the terminal from what it does to the marker's line ends.
      write(1, RELAY_MARKER);
      throw typed.misuse('relay is run by a link, and cannot work through a terminal. Use ssh -T, or exec without -t.');
    }
    await relay(typed.home);
  },
};
