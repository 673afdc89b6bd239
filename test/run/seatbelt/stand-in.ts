import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fixture } from '../../../lib/index.js';
import { accept } from '../../../lib/request/accept.js';
import { Deadline } from '../../../lib/run/deadline.js';
import { startSession } from '../../../lib/run/start.js';
import { witnessOn } from '../../../lib/run/witness.js';
import { root } from '../../support/prerequisites.js';

const here = join(import.meta.dirname, 'stand-in');

/** What the library is told that it runs on. The release shows that it is not so. */
const PRETEND_MAC = { platform: 'darwin', arch: 'arm64', release: 'stand-in', landlockAbi: 0 };

/**
 * Builds the worker for Linux with its Seatbelt path and its validator, against the stand-in libsandbox.
 * With `likeDarwin` it spins as it does on a Mac, and must then be the server too.
 */
export function buildStandIn({ likeDarwin = false } = {}) {
  const directory = fixture();
  const library = directory.path('libsandbox.so');
  const worker = directory.path('worker');
  const { variables } = JSON.parse(readFileSync(join(root, 'sources.gypi'), 'utf8'));
  const sources = [
    ...variables.worker_sources,
    ...variables.worker_linux_sources.filter((file) => file !== 'worker/linux/system.c'),
    ...variables.worker_darwin_sources.filter((file) => !/darwin\/(?!system)/.test(file)),
  ];
  const wrapped = ['worker_can_signal', 'worker_can_fork', 'start_program'];
  if (likeDarwin) sources.push(join(here, 'like-darwin.c'), ...wrapped.map((name) => `-Wl,--wrap=${name}`));
  const flags = ['-Wall', '-Wextra', '-Werror', '-D_GNU_SOURCE', '-DPW_WITH_SEATBELT', '-Iabi', `-I${here}`];
  const cc = (...args) => execFileSync('cc', [...flags, ...args, '-ldl'], { cwd: root });
  cc('-shared', '-fPIC', `-DDIRECTORY="${directory.root}"`, '-o', library, join(here, 'libsandbox.c'));
  cc('-o', worker, ...sources, library);

  const overrides = {
    libsandbox_path: library,
    validator_executable_path: worker,
    ...(likeDarwin ? {} : { worker_executable_path: worker }),
  };
  let scripts = 0;
  return {
    directory,
    worker,
    /** `witness` on the pretended Mac. */
    witness: (specimen, options?) =>
      witnessOn(
        PRETEND_MAC,
        { ...specimen, _test_overrides: { ...overrides, ...specimen._test_overrides } },
        options,
      ),
    startSession: (specimen) =>
      startSession(accept({ ...specimen, _test_overrides: overrides }), PRETEND_MAC, new Deadline()),
    /** The calls that were made in or about a process, in order. */
    callsOf(pid) {
      const file = directory.path(`calls.${pid}`);
      return existsSync(file) ? readFileSync(file, 'utf8').split('\0').slice(0, -1) : [];
    },
    /** The path of a new shell script, in which `$REAL` is the real validator. */
    script(body) {
      const path = directory.path(`script-${++scripts}`);
      writeFileSync(path, `#!/bin/sh\nPATH=/usr/bin:/bin REAL='${worker}'\n${body}\n`, { mode: 0o755 });
      return path;
    },
  };
}

export const sbpl = (rules = '', rest = {}) => ({
  format: 'sbpl',
  sbpl_source: `(version 1) (allow default)\n${rules}`,
  ...rest,
});
