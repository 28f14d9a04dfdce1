import { defineConfig } from 'vitest/config';

// Apart from `npm test`, because each install needs the registry, and on Node 20 may compile SQLite.
export default defineConfig({ test: { include: ['test/install/*.test.ts'], testTimeout: 1_200_000, hookTimeout: 600_000 } });
