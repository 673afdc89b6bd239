declare const loaders: {
  re2(): typeof import('re2js');
  toml(): typeof import('smol-toml');
  levenshtein(): typeof import('fastest-levenshtein');
};
export = loaders;
