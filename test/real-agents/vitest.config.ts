import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/real-agents/*.test.ts'],
    globalSetup: ['test/real-agents/install.ts'],
    // Generous: these only end a test that hangs.
    testTimeout: 240_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 90_000, interval: 50 } },
    maxWorkers: 1,
    reporters: ['verbose'],
  },
});
