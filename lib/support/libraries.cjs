// CommonJS, because only `require` loads on demand, without a promise, in a way that bundlers can follow.
module.exports = {
  re2: () => require('re2js'),
  toml: () => require('smol-toml'),
  levenshtein: () => require('fastest-levenshtein'),
};
