import { spawnSync } from 'node:child_process';
import { existsSync, lstatSync, readlinkSync } from 'node:fs';
import { workerPath } from '../../lib/index.js';
import { shellQuote } from '../../lib/run/launcher/compose.js';
import { hasProgram, needs } from '../support/prerequisites.js';

export const isRoot = process.getuid?.() === 0;

const hasBwrap = hasProgram('bwrap');
export const withBwrap = needs({ bwrap: hasBwrap });
export const withOverlays = needs({
  'bwrap 0.11': hasBwrap && spawnSync('bwrap', ['--help']).stdout.includes('--overlay'),
});

/** Without these, a sandbox that root starts can undo its mounts, or step around them through /proc. */
export const CONFINED = ['--unshare-user', '--cap-drop', 'ALL'];

/** The host's programs and libraries, for a sandbox that has nothing else of the host's. */
export const SYSTEM = ['/usr', '/bin', '/lib', '/lib64']
  .filter(existsSync)
  .flatMap((path) =>
    lstatSync(path).isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind', path, path],
  );

/** bwrap with exactly these arguments, which may come in lists, and a bind of the worker. */
export function rawBwrap(...args) {
  return { format: 'command', argv: ['bwrap', ...args.flat(), '--ro-bind', workerPath(), workerPath()] };
}

/** A confined sandbox that starts from an empty root. */
export const emptyBwrap = (...args) => rawBwrap(CONFINED, ...args);

/** A confined sandbox that starts from the host's files, read-only, with a /dev of its own. */
export const bwrap = (...args) => emptyBwrap('--ro-bind', '/', '/', '--dev', '/dev', ...args);

/** The same launcher, started with shell redirections such as `['7<', directory]`. */
export function withDescriptors({ argv, ...rest }, ...redirections) {
  const opened = redirections.map(([operator, path]) => operator + shellQuote([path])).join(' ');
  return { ...rest, argv: ['sh', '-c', `exec "$@" ${opened}`, 'sh', ...argv] };
}
