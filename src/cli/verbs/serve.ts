import type { Verb } from '../verb.ts';

export const serveVerb: Verb = {
  name: 'serve',
  summary: 'Run the daemon in the foreground',
  operands: [],
  options: { claim: { help: 'Take over a home that was last served on another machine or in another PID namespace' } },
  example: 'saidso serve --home ~/.saidso',
  async run(typed) {
    const { home } = typed;
    // biome-ignore lint/style/noRestrictedImports: here the command line hands its process over to the daemon
    const { serve } = await import('../../daemon/serve.ts');
    await serve(home, { claim: typed.has('claim') });
    try {
      typed.print({ running: true, pid: process.pid }, () => `Serving on ${home.socket} (pid ${process.pid}).`);
    } catch {
      // The command that started us has gone, and others may be connected already.
    }
    return new Promise(() => {});
  },
};
