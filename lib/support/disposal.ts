// Before Node 24, these symbols are missing in a `vm` context, where Jest and some of Vitest's pools run tests.
// The compilers of `using` fall back on the same registered ones.
export const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? Symbol.for('Symbol.dispose');
export const ASYNC_DISPOSE: typeof Symbol.asyncDispose =
  Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose');
