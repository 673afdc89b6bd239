import { expect } from 'vitest';
import { listen, probe } from '../../lib/index.js';
import { allowAll, denyAll, landlock, landlockAbi, tree, verdictsOf } from '../support/policies.js';
import { needs } from '../support/prerequisites.js';

const filter = (...names) => ({
  format: 'seccomp',
  profile: { defaultAction: 'SCMP_ACT_ALLOW', syscalls: [{ names, action: 'SCMP_ACT_ERRNO' }] },
});

/** For each builder: a probe and, where Landlock does not govern it, a policy that denies it. */
const CASES = {
  read: ({ t }) => [probe.read(t.path('f'))],
  write: ({ t }) => [probe.write(t.path('f'))],
  access: ({ t }) => [probe.access(t.path('f')), filter('access', 'faccessat')],
  list: ({ t }) => [probe.list(t.root)],
  create: ({ t }) => [probe.create(t.path('new'))],
  mkdir: ({ t }) => [probe.mkdir(t.path('new'))],
  symlink: ({ t }) => [probe.symlink(t.path('new'), 'f')],
  link: ({ t }) => [probe.link(t.path('f'), t.path('new'))],
  rename: ({ t }) => [probe.rename(t.path('f'), t.path('new'))],
  unlink: ({ t }) => [probe.unlink(t.path('f'))],
  rmdir: ({ t }) => [probe.rmdir(t.path('d'))],
  truncate: ({ t }) => [probe.truncate(t.path('f'))],
  chmod: ({ t }) => [probe.chmod(t.path('f')), filter('chmod', 'fchmodat')],
  chown: ({ t }) => [probe.chown(t.path('f')), filter('chown', 'fchownat')],
  utimes: ({ t }) => [probe.utimes(t.path('f')), filter('utimensat')],
  setxattr: ({ t }) => [probe.setxattr(t.path('f')), filter('setxattr')],
  mknod: ({ t }) => [probe.mknod(t.path('new'), 'fifo')],
  ioctl: () => [probe.ioctl('/dev/null'), landlock({ '/dev': ['read_file'] })],
  exec: () => [probe.exec('/bin/true')],
  signal: () => [probe.signal(process.pid)],
  syscall: () => [probe.syscall('getppid'), filter('getppid')],
  connect: ({ port }) => [probe.connect(port)],
  bind: () => [probe.bind({ port: 0 })],
  connectUnix: ({ socket }) => [probe.connectUnix(socket.path)],
  sysctl: () => [probe.sysctl('kernel.ostype')],
};

// Mach services have their cases in test/macos, and variables theirs in test/launchers.
for (const builder of Object.keys(probe).filter((name) => name !== 'machLookup' && name !== 'env')) {
  needs({ 'Landlock ABI 9': landlockAbi >= 9 })(
    `${builder} is denied by one policy and allowed by another`,
    async () => {
      const t = tree({ f: 'content', d: {} });
      await using port = await listen();
      await using socket = await listen({ path: t.path('socket') });
      const [step, denying = denyAll] = CASES[builder]({ t, port, socket });
      expect(await verdictsOf(denying, [{ ...step, routes: false }], { mutable: [t.root] })).toEqual([
        'denied',
      ]);
      expect(await verdictsOf(allowAll, [step], { mutable: [t.root] })).toEqual(['allowed']);
    },
  );
}
