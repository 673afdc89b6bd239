import { createRequire } from 'node:module';

// Each of these takes milliseconds to load, and most programs need few of them.
function lazily<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => {
    library ??= createRequire(import.meta.url)(name) as Library;
    return library;
  };
}

export const re2 = lazily<typeof import('re2js')>('re2js');
export const toml = lazily<typeof import('smol-toml')>('smol-toml');
export const jsonc = lazily<typeof import('jsonc-parser')>('jsonc-parser');
export const levenshtein = lazily<typeof import('fastest-levenshtein')>('fastest-levenshtein');
export const net = lazily<typeof import('node:net')>('node:net');
export const dgram = lazily<typeof import('node:dgram')>('node:dgram');
