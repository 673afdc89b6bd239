import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chmodSync, copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { fixture, workerPath } from '../../lib/index.js';
import { shellQuote } from '../../lib/run/launcher/compose.js';
import { tree } from '../support/policies.js';
import { needs } from '../support/prerequisites.js';
import { isRoot } from './bwrap.js';

const { POLICYWITNESS_RUNC: program, POLICYWITNESS_BUSYBOX: busybox } = process.env;

/** Name a file that uses this `runc*.test.ts`: CI leaves those out when it tests as an ordinary user. */
export const withRunc = needs({ POLICYWITNESS_RUNC: program, POLICYWITNESS_BUSYBOX: busybox, root: isRoot });

/** A container's root: busybox, and these entries. */
export function makeImage(entries = {}) {
  const links = ['sh', 'cat', 'true'].map((name) => [name, fixture.symlink('busybox')]);
  const image = tree({ bin: Object.fromEntries(links), ...entries });
  copyFileSync(busybox, image.path('bin/busybox'));
  chmodSync(image.root, 0o755);
  return image;
}

export const volume = (source, destination, mode = 'rw') => ({
  destination,
  source,
  type: 'bind',
  options: ['rbind', mode],
});

export const tmpfs = (destination) => ({ destination, type: 'tmpfs', source: 'tmpfs' });

/** A runc container whose root is the directory `root`. Other keys go in the config's `linux`, as `seccomp` does. */
export function runc({
  root = makeImage().root,
  readonly = true,
  mounts = [],
  uid = 0,
  capabilities = [],
  noNewPrivileges = true,
  env = [],
  cwd = '/',
  namespaces = ['pid', 'network', 'ipc', 'uts'],
  ...linux
} = {}) {
  const scratch = tree();
  const runtime = [program, '--root', scratch.path('state')];
  const ids = [];
  onTestFinished(() => {
    // A container that was killed leaves its control groups.
    for (const id of ids.filter((name) => existsSync(scratch.path('state', name)))) {
      spawnSync(program, [...runtime.slice(1), 'delete', '--force', id]);
    }
  });
  const sets = ['bounding', 'effective', 'permitted', 'inheritable', 'ambient'];
  const configure = (command) => ({
    ociVersion: '1.2.0',
    root: { path: root, readonly },
    process: {
      args: ['/bin/sh', '-c', `exec ${command}`],
      user: { uid, gid: uid },
      capabilities: Object.fromEntries(sets.map((set) => [set, capabilities])),
      env: ['PATH=/bin', ...env],
      noNewPrivileges,
      cwd,
    },
    mounts: [
      { destination: '/proc', type: 'proc', source: 'proc' },
      tmpfs('/dev'),
      ...mounts,
      volume(workerPath(), workerPath(), 'ro'),
    ],
    linux: { namespaces: ['mount', ...namespaces].map((type) => ({ type })), ...linux },
  });
  const wrap = (command) => {
    const id = `policywitness-${randomUUID()}`;
    ids.push(id);
    mkdirSync(scratch.path(id));
    writeFileSync(scratch.path(id, 'config.json'), JSON.stringify(configure(command)));
    // In a mount namespace of its own, nothing that runc mounts can spread to the host.
    return `exec ${shellQuote(['unshare', '--mount', ...runtime, 'run', '--bundle', scratch.path(id), id])}`;
  };
  return { format: 'command', wrap };
}
