import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { listen, probe } from '../../lib/index.js';
import { tree } from '../support/policies.js';

/** A directory with something for each probe of `listEveryProbe` to aim at. */
export async function makeTargets() {
  const t = tree({ 'inner/file': 'content', 'inner/empty': {} });
  copyFileSync('/bin/true', t.path('inner/program'));
  const server = await listen({ path: t.path('inner/socket') });
  return { root: t.path('inner'), outer: t.root, [Symbol.asyncDispose]: () => server.close() };
}

/** One of each probe that takes a path, but for `ioctl`, which needs a device. */
export function listEveryProbe(root) {
  const at = (name) => join(root, name);
  return [
    ...['read', 'access'].map((name) => probe[name](at('file'))),
    probe.list(root),
    probe.exec(at('program')),
    probe.connectUnix(at('socket')),
    ...['write', 'truncate', 'chmod', 'chown', 'utimes', 'setxattr', 'unlink'].map((name) =>
      probe[name](at('file')),
    ),
    probe.create(at('new-file')),
    probe.mkdir(at('new-directory')),
    probe.symlink(at('new-symlink'), 'file'),
    probe.mknod(at('new-fifo'), 'fifo'),
    probe.link(at('file'), at('new-link')),
    probe.rename(at('file'), at('new-name')),
    probe.rmdir(at('empty')),
  ];
}
