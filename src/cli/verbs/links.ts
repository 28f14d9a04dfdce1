import type { Result } from '../../../protocol/methods.ts';
import { oneLine } from '../../text/describe.ts';
import { lines } from '../render/style.ts';
import { type Cell, table } from '../render/table.ts';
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
    summary: 'Link another host. The default command is: ssh -T NAME saidso relay',
    operands: ['NAME'],
    takesCommand: true,
    options: {},
    example: 'saidso link add build -- docker exec -i build saidso relay',
    run(args) {
      const command = args.command.length > 0 ? args.command : undefined;
      const params = { name: args.operand(0), command, cwd: process.cwd(), env: process.env as Record<string, string> };
      return args.show('link_add', params, ({ link }) => `link ${link.name} is ${link.state}`);
    },
  },
  {
    name: 'link list',
    summary: 'List the links, with their last error and their queue',
    operands: [],
    options: {},
    example: 'saidso link list',
    run: (args) => args.show('link_list', {}, renderLinks),
  },
  {
    name: 'link remove',
    summary: 'Remove a link that has no active dispatch',
    operands: ['NAME'],
    options: {},
    example: 'saidso link remove build',
    run: (args) => args.show('link_remove', { name: args.operand(0) }, ({ link }) => `removed link ${link.name}`),
  },
];
