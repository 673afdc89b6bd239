import { expect } from 'vitest';
import { probe } from '../../lib/index.js';
import { makeImage, runc, volume, withRunc } from '../launchers/runc.js';
import { tree } from '../support/policies.js';
import { NO_RING, refuse, seccomp, tryRoutes } from './helpers.js';

withRunc(
  'a container has no route to its read-only files, and one to each call that its filter forgot',
  async () => {
    const data = tree({ 'out/file': 'data', 'in/file': 'data' });
    const probes = [
      probe.write('/etc/motd'),
      probe.write('/in/file'),
      probe.create('/in/new'),
      probe.syscall('ptrace'),
      probe.mkdir('/out/new'),
    ];
    const find = (...rules) => {
      const policy = runc({
        root: makeImage({ 'etc/motd': 'data' }).root,
        mounts: [volume(data.path('out'), '/out'), volume(data.path('in'), '/in', 'ro')],
        seccomp: seccomp(refuse('ptrace'), ...rules).profile,
      });
      return tryRoutes(policy, probes, { mutable: [data.root] });
    };
    expect(await find(refuse('mkdir'))).toEqual(['denied', 'denied', 'denied', 'denied', 'call']);
    expect(await find(refuse('mkdir mkdirat'), NO_RING)).toEqual(probes.map(() => 'denied'));
  },
);
