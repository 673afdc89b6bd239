import { defineConfig } from 'vitest/config';

// These need a packed tarball, a registry and other tools, so .ci/package runs them and `npm test` does not.
export default defineConfig({
  test: { include: ['test/package/*.check.ts'], testTimeout: 900_000, hookTimeout: 900_000, maxWorkers: 2 },
});
