import fc from 'fast-check';
import { expect, test } from 'vitest';
import { listAbis } from '../../../lib/policy/seccomp/abis.js';
import { capabilitySet } from '../../../lib/policy/seccomp/capabilities.js';
import { findPassage, listFilters } from '../../../lib/policy/seccomp/passage.js';
import { Allowance, SearchLimit } from '../../../lib/policy/sets/index.js';
import * as arbitrary from './arbitraries.js';
import { allow, allowing, arg, deny, denying, EVERY_ABI, load, syscall, system } from './profiles.js';

const topic = (name) => ({ operation: 'syscall-unix', kind: 'syscall_name', name });
const listClauses = (policy, name, on = system(), anyHost = true) =>
  policy.sets(on, { anyHost }).decide(topic(name))[0];

/** Each clause that decides some call, with such a call. */
const listDeciding = (clauses) =>
  clauses.flatMap((clause, at) => {
    const earlier = clauses.slice(0, at).map(({ accesses }) => accesses);
    const example = clause.accesses.minus(earlier).example(new Allowance());
    return example ? { ...clause, example } : [];
  });

/** What must hold for the profile to allow the call, by each entry that does. */
const whenAllowed = (policy, name, anyHost?) =>
  listDeciding(listClauses(policy, name, system(), anyHost))
    .filter(({ decision }) => decision.outcome === 'allow' && decision.rule.pointer)
    .map(({ example }) => example.holding.map(({ description }) => description).join(' and '));

test.each([
  [{}, ''],
  [{ includes: { arches: ['arm64'] } }, 'the architecture is arm64'],
  [{ includes: { arches: ['s390x'] } }, 'the architecture is s390x'],
  [{ includes: { caps: ['CAP_NET_ADMIN', 'CAP_CHOWN'] } }, 'the process has CAP_NET_ADMIN'],
  [
    { excludes: { caps: ['CAP_CHOWN'], arches: ['amd64'] } },
    'the architecture is arm64 and the process lacks CAP_CHOWN',
  ],
  [{ includes: { minKernel: '7.10' } }, 'the kernel is at least 7.10'],
  [{ excludes: { minKernel: '5.0' } }, 'the kernel is older than 5.0'],
])('an entry with %j allows its call when: %s', (rest, when) => {
  expect(whenAllowed(load(denying(allow('bpf', rest))), 'bpf')).toEqual([when]);
});

test('a call that only a 32-bit ABI has is allowed through it, or on its own architecture', () => {
  const profile = denying(allow('chown32'));
  expect(whenAllowed(load({ ...profile, architectures: EVERY_ABI }), 'chown32')).toEqual([
    'the call comes through the 32-bit entry',
  ]);
  expect(whenAllowed(load(profile), 'chown32')).toEqual(['the architecture is x86']);
  expect(whenAllowed(load(profile, undefined, 'x64'), 'chown32')).toEqual([]);
});

test('a filter refuses no call that the architecture lacks', () => {
  const deciding = listDeciding(listClauses(load(denying()), 'chown32', system(), false));
  expect(deciding.map(({ decision }) => decision.outcome)).toEqual(['allow']);
});

test('what a policy fixes, or a caller leaves out, does not vary', () => {
  const profile = denying(
    allow('bpf', { includes: { caps: ['CAP_BPF'] } }),
    allow('kcmp', { includes: { arches: ['arm64'] } }),
  );
  expect(whenAllowed(load(profile, []), 'bpf')).toEqual([]);
  expect(whenAllowed(load(profile, ['BPF']), 'bpf')).toEqual(['']);
  expect(whenAllowed(load(profile, undefined, 'x64'), 'kcmp')).toEqual([]);
  expect(whenAllowed(load(profile, undefined, 'arm64'), 'kcmp')).toEqual(['']);
  expect(['bpf', 'kcmp'].flatMap((name) => whenAllowed(load(profile), name, false))).toEqual([]);
});

test('a tracer and a listener are unknown, and another listener is another effect', () => {
  const deciding = (profile) => listDeciding(listClauses(load(profile), 'mount', system(), false));
  const notifying = { ...allowing(deny('mount', { action: 'SCMP_ACT_NOTIFY' })), listenerPath: '/run/a' };
  expect(deciding({ defaultAction: 'SCMP_ACT_TRACE' })).toMatchObject([
    { decision: { outcome: 'unknown', rule: { pointer: '/defaultAction' } }, effects: ['SCMP_ACT_TRACE'] },
  ]);
  expect(deciding(notifying)).toMatchObject([
    { decision: { outcome: 'unknown' }, effects: ['SCMP_ACT_NOTIFY', '/run/a'] },
  ]);
});

test('the other fields of an OCI configuration are named, whatever the order of their keys', () => {
  const unread = (rest) => load({ ociVersion: '1.0.0', ...rest }).sets(system(), {}).unread;
  const linux = { seccomp: allowing(), maskedPaths: ['/proc/kcore'] };
  expect(
    unread({ hostname: 'a', linux, process: { user: { uid: 1, gid: 2 } }, mounts: [], hooks: null }),
  ).toEqual({
    'linux.maskedPaths': '["/proc/kcore"]',
    'process.user': '{"gid":2,"uid":1}',
    mounts: '[]',
  });
  expect(load(allowing()).sets(system(), {}).unread).toEqual({});
});

test('there is a topic for every call of any architecture, and none for files', () => {
  const sets = load(denying()).sets(system(), {});
  expect(sets.topics()).toEqual(
    expect.arrayContaining(['read', 'mseal', 'socketcall', 's390_sthyi'].map(topic)),
  );
  expect(sets.decide({ operation: 'file-read-data', kind: 'path', type: 'file' })).toEqual([]);
});

test('two profiles give a call that they treat alike the same sets', () => {
  const [on, entry] = [system(), allow('socket', { args: [arg(0, 'LT', 38)] })];
  const keys = (profile) => listClauses(load(profile), 'socket', on).map(({ accesses }) => accesses.key);
  expect(keys(denying(allow('read'), entry))).toEqual(keys(denying(entry, allow('write'))));
});

test('a set that is too intricate has no answer, and spoils no other', () => {
  const on = system();
  const crossed = Array.from({ length: 64 }, (_, bit) => {
    const [one, other] = [bit, 63 - bit].map((at) => String(1n << BigInt(at)));
    return allow('mmap', { args: [arg(0, 'MASKED_EQ', one, one), arg(1, 'MASKED_EQ', other, other)] });
  });
  const policy = load(denying(...crossed, allow('read')));
  const sets = listClauses(policy, 'mmap', on).map(({ accesses }) => accesses);
  expect(() => sets.at(-1).minus(sets.slice(0, -1)).example(new Allowance())).toThrow(SearchLimit);
  expect(listDeciding(listClauses(policy, 'read', on)).map(({ decision }) => decision.outcome)).toContain(
    'allow',
  );
}, 60_000);

const CAPS = ['CAP_CHOWN', 'CAP_BPF'];
const hosts = fc.oneof(
  { weight: 3, arbitrary: fc.constant({}) },
  { weight: 1, arbitrary: fc.record({ caps: fc.subarray(CAPS) }) },
  { weight: 1, arbitrary: fc.record({ arches: fc.subarray(['amd64', 'arm64']) }) },
  { weight: 1, arbitrary: fc.record({ minKernel: fc.constantFrom('6.7', '6.9') }) },
);
const profileForHosts = fc
  .tuple(arbitrary.profile, fc.infiniteStream(hosts), fc.subarray(EVERY_ABI))
  .map(([profile, stream, architectures]) => ({
    ...profile,
    architectures,
    syscalls: profile.syscalls.map((entry) => ({
      ...entry,
      includes: stream.next().value,
      excludes: stream.next().value,
    })),
  }));

/** The container of an example, read from its words. Undefined for an architecture that has no model. */
function readContainer({ holding }) {
  const text = holding.map(({ description }) => description).join('\n');
  const arch = /architecture is (\S+)/.exec(text)?.[1] ?? 'x64';
  const abi = listAbis(arch)[text.includes('32-bit') ? 1 : 2 * Number(text.includes(' entry'))];
  const older = /older than 6\.(\d)/.exec(text);
  const release = /at least (\S+)/.exec(text)?.[1] ?? (older ? `6.${older[1] - 1}` : '6.8');
  const held = (name) => (capabilitySet().has(name) ? !text.includes(`lacks ${name}`) : text.includes(name));
  return ['x64', 'arm64'].includes(arch) && abi ? { arch, abi, release, caps: CAPS.filter(held) } : undefined;
}

test('on random profiles, the first clause that has a call says what the model of its container does', () => {
  let abroad = 0;
  const agrees = (profile, calls) => {
    for (const name of arbitrary.CALLS) {
      const clauses = listClauses(load(profile), name);
      const deciding = listDeciding(clauses);
      // Other arguments in the same containers, and those of this host, fall to other clauses.
      const examples = [{ holding: [] }, ...deciding.map(({ example }) => example)].flatMap((example) => [
        ...(example.args ? [example] : []),
        ...calls.map(({ args }) => ({ ...example, args })),
      ]);
      for (const { accesses, example } of deciding) {
        expect(clauses.find((clause) => clause.accesses.has(example)).accesses).toBe(accesses);
      }
      for (const example of examples) {
        const container = readContainer(example);
        if (!container) continue;
        if (example.holding.length) abroad++;
        const { arch, abi, release, caps } = container;
        const { decision } = clauses.find(({ accesses }) => accesses.has(example));
        const model = load(profile, caps).model(system({ arch, release }));
        if (abi === arch) {
          const { outcome, errno, rule } = model.predict(syscall(name, ...example.args));
          expect([decision.outcome, decision.errno]).toEqual([outcome, errno]);
          if (rule) expect(decision.rule.pointer).toBe(rule.pointer);
        } else if (decision.outcome !== 'unknown') {
          const passage = findPassage(listFilters([model], arch), { name, abi, args: example.args });
          expect(decision.outcome).toBe(passage.outcome);
        }
      }
    }
  };
  const calls = fc.array(arbitrary.call, { minLength: 3, maxLength: 3 });
  fc.assert(fc.property(profileForHosts, calls, agrees), { seed: 8, numRuns: arbitrary.runs(150) });
  expect(abroad).toBeGreaterThan(1000);
}, 600_000);
