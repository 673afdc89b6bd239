#!/usr/bin/env node
import { dispatch } from './dispatch.js';

// process.exit would cut off what is still on its way through a pipe.
dispatch(process.argv.slice(2)).then((code) => {
  process.exitCode = code;
});
