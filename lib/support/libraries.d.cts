declare const loaders: {
  re2(): typeof import('re2js');
  toml(): typeof import('smol-toml');
  jsonc(): typeof import('jsonc-parser');
  levenshtein(): typeof import('fastest-levenshtein');
};
export = loaders;
