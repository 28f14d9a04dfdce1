import { defineConfig } from 'vitest/config';

// These import the sources, and need no build, daemon or terminal.
export default defineConfig({
  test: {
    include: [
      'test/{conventions,git,protocol,report,rules,store}/*.test.ts',
      'test/daemon/rpc/*.test.ts',
      'test/plans/files.test.ts',
      'test/panes/screens.test.ts',
      'test/guarantees/{docs,landing-model,macos}.test.ts',
    ],
    testTimeout: 60_000,
    maxWorkers: 2,
  },
});
