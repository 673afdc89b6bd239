// Builds the addon and the worker, unless a prebuild serves. Elsewhere than Linux and macOS there is nothing
// to build, and `predict` and `lint` work without.
const { existsSync } = require('node:fs');
const { dirname, join } = require('node:path');

if (process.platform === 'linux' || process.platform === 'darwin') {
  // Node usually comes with its headers, which spares node-gyp a download.
  const prefix = join(dirname(process.execPath), '..');
  if (existsSync(join(prefix, 'include/node/node_api.h'))) process.env.npm_config_nodedir ??= prefix;
  process.env.JOBS ??= 'max';
  require('node-gyp-build/bin.js');
}
