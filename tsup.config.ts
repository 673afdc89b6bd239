import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { defineConfig, type Options } from 'tsup';
import { readNotice } from './scripts/bundle/notices.js';

const LIBRARIES = {
  index: 'lib/index.ts',
  vitest: 'lib/testing/vitest.ts',
  jest: 'lib/testing/jest.ts',
  fuzz: 'lib/explore/index.ts',
};

/** Every call needs a small part of valibot. jsonc-parser's main file hides its imports from users' bundlers. */
const BUNDLED = ['valibot', 'jsonc-parser'];

const shared: Options = {
  target: 'node20',
  removeNodeProtocol: false,
  // The entry points share one core.
  splitting: true,
  treeshake: true,
  dts: { entry: LIBRARIES },
  noExternal: BUNDLED,
  external: ['./libraries.cjs'],
  esbuildOptions(options) {
    options.mainFields = ['module', 'main'];
  },
};

// The builds run at once, so neither can be the one that cleans.
rmSync('dist', { recursive: true, force: true });

export default defineConfig([
  { ...shared, format: 'cjs', entry: LIBRARIES },
  {
    ...shared,
    format: 'esm',
    entry: { ...LIBRARIES, cli: 'lib/cli/main.ts' },
    async onSuccess() {
      copyFileSync('lib/support/libraries.cjs', 'dist/libraries.cjs');
      writeFileSync('dist/NOTICES', BUNDLED.map(readNotice).join('\n\n'));
    },
  },
]);
