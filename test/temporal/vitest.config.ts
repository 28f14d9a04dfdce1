import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/temporal/*.test.ts'],
    globalSetup: ['test/temporal/setup.ts'],
    // Generous: these only end a test that hangs.
    testTimeout: 240_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 90_000, interval: 100 } },
    maxWorkers: 1,
    reporters: ['verbose'],
  },
});
