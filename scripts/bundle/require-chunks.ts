import type { Options } from 'tsup';

/** Loads lazy CommonJS chunks with `require`. Jest refuses `import()` unless Node has an experimental flag. */
export const requireChunks: NonNullable<Options['plugins']>[number] = {
  name: 'require-chunks',
  renderChunk: (code) => ({
    code: code.replace(/\bimport\(("\.\/[\w-]+\.cjs")\)/g, 'Promise.resolve().then(() => require($1))'),
  }),
};
