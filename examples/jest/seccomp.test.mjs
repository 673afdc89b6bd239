// An ES module, without Jest's globals, and with the types of @jest/globals.
import { expect, test } from '@jest/globals';
import { probe } from 'policywitness';
import 'policywitness/jest';

const AF_UNIX = 1;
const AF_VSOCK = 40;
const policy = { format: 'seccomp', file: 'seccomp.json' };

// probe.syscall asks the kernel's filter, and the call itself never runs.
test('a process cannot trace or mount', async () => {
  await expect(policy).toDeny([probe.syscall('ptrace'), probe.syscall('mount')]);
});

// The kernel reads only the low 32 bits of the family, so the profile must compare only those.
test('only vsock sockets are refused', async () => {
  await expect(policy).toDeny(probe.syscall('socket', [AF_VSOCK]));
  await expect(policy).toAllow(probe.syscall('socket', [AF_UNIX]));
});

test('a call that the profile forgot fails the assertion', async () => {
  await expect(expect(policy).toDeny(probe.syscall('fsmount'))).rejects.toThrow(/observed +allowed/);
});

test('the matchers are typed', async () => {
  // @ts-expect-error The option is timeoutMs.
  const assertion = expect(policy).toDeny(probe.syscall('mount'), { timeout: 100 });
  await expect(assertion).rejects.toThrow('did you mean timeoutMs?');
});
