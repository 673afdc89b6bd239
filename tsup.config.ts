import { rmSync, writeFileSync } from 'node:fs';
import { defineConfig, type Options } from 'tsup';
import { noticeOf } from './scripts/bundle/notices.js';
import { requireChunks } from './scripts/bundle/require-chunks.js';

const LIBRARIES = {
  index: 'lib/index.ts',
  vitest: 'lib/testing/vitest.ts',
  jest: 'lib/testing/jest.ts',
  fuzz: 'lib/explore/index.ts',
};

const shared: Options = { target: 'node20', removeNodeProtocol: false };

const core: Options = {
  ...shared,
  splitting: true,
  // This also has Rollup write the CommonJS chunks. tsup's other way rewrites `?.` and `??` as slow calls.
  treeshake: true,
  // All of valibot takes longer to load than a run takes.
  noExternal: ['valibot'],
  external: ['./libraries.cjs'],
  inject: ['scripts/bundle/core.ts'],
};

// The builds run at once, so none of them can be the one that cleans.
rmSync('dist', { recursive: true, force: true });

export default defineConfig([
  { ...core, format: 'esm', entry: { ...LIBRARIES, cli: 'lib/cli/main.ts' } },
  { ...core, format: 'cjs', entry: LIBRARIES, plugins: [requireChunks] },
  { ...shared, format: ['esm', 'cjs'], entry: LIBRARIES, dts: { only: true } },
  {
    ...shared,
    format: 'cjs',
    // jsonc-parser's main file hides its imports from bundlers, and Node cannot load its ES modules. The copy
    // has a file of its own, since Node scans all of a CommonJS file that an ES module imports.
    entry: { libraries: 'lib/support/libraries.cjs', jsonc: 'node_modules/jsonc-parser/lib/esm/main.js' },
    noExternal: ['jsonc-parser'],
    esbuildPlugins: [
      {
        name: 'jsonc-copy',
        setup: (build) =>
          build.onResolve({ filter: /^jsonc-parser$/ }, () => ({ path: './jsonc.cjs', external: true })),
      },
    ],
    onSuccess: async () =>
      writeFileSync('dist/NOTICES', ['valibot', 'jsonc-parser'].map(noticeOf).join('\n\n')),
  },
]);
