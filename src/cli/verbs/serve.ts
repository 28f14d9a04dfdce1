import type { Verb } from '../verb.ts';

export const serveVerb: Verb = {
  name: 'serve',
  summary: 'Run the daemon in the foreground',
  operands: [],
  options: {
    claim: { help: 'Take over a home that was last served on another machine or in another PID namespace' },
    replace: { value: 'PID', help: 'Take the place of this running daemon, or of `any`' },
    upgrade: { help: 'With --replace PID: refuse if a person started that daemon, or it is outside this sandbox' },
    'started-by': {
      value: 'PID',
      help: 'Set by a command that starts the daemon. A caller with a better environment may then replace it',
    },
  },
  example: 'saidso serve --home ~/.saidso',
  async run(args) {
    const { home } = args;
    const replace = args.value('replace') === 'any' ? 'any' : args.integer('replace');
    const { serve } = await import('../../daemon/serve.ts');
    await serve(home, { claim: args.has('claim'), replace, upgrade: args.has('upgrade'), startedBy: args.integer('started-by') });
    try {
      args.print({ running: true, pid: process.pid }, () => `Serving on ${home.socket} (pid ${process.pid}).`);
    } catch {
      // The command that started this daemon has gone. The daemon carries on, because others may be connected already.
    }
    return new Promise(() => {});
  },
};
