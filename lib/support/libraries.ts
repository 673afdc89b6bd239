import { createRequire } from 'node:module';
import loaders from './libraries.cjs';

// Each of these takes milliseconds to load, and most programs need few of them.
function lazily<Library>(load: () => Library): () => Library {
  let library: Library | undefined;
  return () => {
    library ??= load();
    return library;
  };
}

/** In a bundle, neither `require` nor `import.meta.url` is sure to work. Any path finds Node's own modules. */
function builtIn<Library>(name: `node:${string}`): () => Library {
  return lazily(() => createRequire('/')(name) as Library);
}

export const re2 = lazily(loaders.re2);
export const toml = lazily(loaders.toml);
export const levenshtein = lazily(loaders.levenshtein);
export const crypto = builtIn<typeof import('node:crypto')>('node:crypto');
export const net = builtIn<typeof import('node:net')>('node:net');
export const dgram = builtIn<typeof import('node:dgram')>('node:dgram');
export const childProcess = builtIn<typeof import('node:child_process')>('node:child_process');
export const streams = builtIn<typeof import('node:stream')>('node:stream');
export const workerThreads = builtIn<typeof import('node:worker_threads')>('node:worker_threads');
