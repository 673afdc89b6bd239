import { spawn } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { formatReport, listen, probe, witness } from '../../lib/index.js';
import { ACTIONS } from '../../lib/specimen/attempts.js';
import { tree } from '../support/policies.js';
import { snapshot } from '../support/snapshot.js';
import { onMac, profile } from './mac.js';

async function listener(options?) {
  const opened = await listen(options);
  onTestFinished(() => opened.close());
  return opened;
}

function ownProcess() {
  const child = spawn('/bin/sleep', ['600']);
  onTestFinished(() => void child.kill('SIGKILL'));
  return child.pid;
}

/** For each kind of attempt: the operation that governs it, and a probe on things of the test's own. */
const CASES = {
  read: ['file-read-data', (at) => probe.read(at('file'))],
  write: ['file-write-data', (at) => probe.write(at('file'))],
  access: ['file-read-data', (at) => probe.access(at('file'))],
  list: ['file-read-data', (at) => probe.list(at('empty'))],
  create: ['file-write-create', (at) => probe.create(at('new'))],
  mkdir: ['file-write-create', (at) => probe.mkdir(at('new'))],
  symlink: ['file-write-create', (at) => probe.symlink(at('new'), 'file')],
  link: ['file-write-create', (at) => probe.link(at('file'), at('new'))],
  rename: ['file-write-unlink', (at) => probe.rename(at('file'), at('other'))],
  unlink: ['file-write-unlink', (at) => probe.unlink(at('file'))],
  rmdir: ['file-write-unlink', (at) => probe.rmdir(at('empty'))],
  truncate: ['file-write-data', (at) => probe.truncate(at('file'))],
  chmod: ['file-write-mode', (at) => probe.chmod(at('file'))],
  chown: ['file-write-owner', (at) => probe.chown(at('file'))],
  utimes: ['file-write-times', (at) => probe.utimes(at('file'))],
  setxattr: ['file-write-xattr', (at) => probe.setxattr(at('file'))],
  mknod: ['file-write-create', (at) => probe.mknod(at('new'), 'fifo')],
  ioctl: ['file-ioctl', () => probe.ioctl('/dev/null')],
  exec: ['process-exec*', () => probe.exec('/usr/bin/true', [])],
  signal: ['signal', () => probe.signal(ownProcess())],
  connect: ['network-outbound', async () => probe.connect(await listener())],
  bind: ['network-bind', () => probe.bind({ port: 0 })],
  connectUnix: [
    'network-outbound',
    async (at) => probe.connectUnix((await listener({ path: at('s') })).path),
  ],
  sysctl: ['sysctl-read', () => probe.sysctl('kern.ostype')],
  machLookup: ['mach-lookup', () => probe.machLookup('com.apple.system.notification_center')],
};

test('the suite has every kind of attempt that a Mac can make', () => {
  expect([...Object.keys(CASES), 'syscall', 'env'].sort()).toEqual([...ACTIONS].sort());
});

for (const version of [1, 2, 3]) {
  for (const [action, [operation, build]] of Object.entries(CASES)) {
    for (const outcome of ['allow', 'deny']) {
      onMac(`version ${version}: ${outcome} ${action}`, async () => {
        const files = tree({ file: 'text', other: 'more', empty: {} });
        const step = { ...(await build(files.path)), expect: outcome, routes: false };
        const before = snapshot(files.root);
        const report = await witness({
          policy: profile(version, `(allow default) (${outcome} ${operation})`),
          probe_plan: [step],
          mutable: [files.root],
        });
        expect(report, formatReport(report)).toMatchObject({
          passed: true,
          enforcement: { backend: 'seatbelt', lowered: false },
          steps: [{ mismatch: false }],
        });
        if (outcome === 'deny') expect(snapshot(files.root)).toEqual(before);
      });
    }
  }

  onMac(`version ${version}: the worker reports from under (deny default)`, async () => {
    const report = await witness({
      policy: profile(version, '(deny default)'),
      probe_plan: [probe.read(tree({ file: '' }).path('file'), { expect: 'deny' })],
    });
    expect(report, formatReport(report)).toMatchObject({
      passed: true,
      steps: [
        {
          sandbox_check: { outcome: 'deny', result_source: 'validator' },
          comparison: { order: 'query_first' },
        },
      ],
    });
  });
}

for (const outcome of ['allow', 'deny']) {
  onMac(`${outcome}: creating a resource fork does not make the file the run's own`, async () => {
    const files = tree({ file: 'text' });
    const before = snapshot(files.root);
    const report = await witness({
      policy: profile(1, `(allow default) (${outcome} file-write*)`),
      probe_plan: [probe.create(`${files.path('file')}/..namedfork/rsrc`)],
    });
    expect(report.steps[0], formatReport(report)).toMatchObject({ reason: 'refused' });
    expect(snapshot(files.root)).toEqual(before);
  });
}

onMac('the control of a rename that only changes case leaves the name as it was', async () => {
  const files = tree({ file: 'text' });
  const report = await witness({
    policy: profile(1, '(allow default) (deny file-write*)'),
    probe_plan: [probe.rename(files.path('file'), files.path('FILE'), { expect: 'deny' })],
    mutable: [files.root],
  });
  expect(report.passed, formatReport(report)).toBe(true);
  expect(readdirSync(files.root)).toEqual(['file']);
});
