import { RELAY_MARKER } from '../../../protocol/version.ts';
import { relay } from '../../client/relay.ts';
import { write } from '../streams.ts';
import type { Verb } from '../verb.ts';

export const relayVerb: Verb = {
  name: 'relay',
  summary: 'Be the far end of a link, on standard input and output',
  operands: [],
  options: {},
  example: 'saidso link add build -- ssh -T build saidso relay --home /srv/saidso',
  async run(args) {
    if (process.stdin.isTTY) {
      // The marker is still sent: a terminal changes its line ends, which tells the link's other end what is wrong.
      write(1, RELAY_MARKER);
      throw args.usageError('relay is run by a link, and cannot work through a terminal. Use ssh -T, or exec without -t.');
    }
    await relay(args.home);
  },
};
