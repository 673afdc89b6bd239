import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect } from 'vitest';
import { PolicyError } from '../../../lib/policy/errors.js';
import { listAbis } from '../../../lib/policy/seccomp/abis.js';
import { allows, RETURN } from '../../../lib/policy/seccomp/actions.js';
import { listResults } from '../../../lib/policy/seccomp/arguments.js';
import { guardableNames, syscallNumber } from '../../../lib/policy/seccomp/syscalls.js';
import { compileSeccomp } from '../../../lib/run/libseccomp.js';
import { hasCorpus, needs } from '../../support/prerequisites.js';
import * as arbitrary from './arbitraries.js';
import { AUDIT_ARCH, interpret } from './interpreter.js';
import { enforce, hasLibseccomp } from './kernel.js';
import {
  allowing,
  arg,
  corpusProfile,
  corpusProfiles,
  deny,
  kill,
  load,
  syscall,
  system,
} from './profiles.js';

const test = needs({ libseccomp: hasLibseccomp });

/** x32 gained map_shadow_stack after x64 did, so a libseccomp may know it for only one of them. */
const listNames = (abi) => guardableNames(abi).filter((name) => abi !== 'x32' || name !== 'map_shadow_stack');

function describeEffect(action) {
  if (allows(action)) return 'allow';
  return action >>> 16 === RETURN.errno >>> 16 ? action & 0xffff : 'deny';
}

for (const abi of ['x64', 'x86', 'x32', 'arm64', 'arm']) {
  test(`libseccomp gives every ${abi} call that it knows the number that our table does`, async () => {
    const names = listNames(abi).filter((name) => name !== 'socketcall' && name !== 'ipc');
    const { program, unknownNames } = await compileSeccomp({
      defaultAction: RETURN.allow,
      abis: abi === process.arch ? [] : [{ x64: 'x86_64', arm64: 'aarch64' }[abi] ?? abi],
      rules: [...names, 'no_such_call'].map((name, at) => ({
        name,
        action: RETURN.errno + at + 1,
        conditions: [],
      })),
    });
    const wrong = names.filter((name, at) => {
      const action = interpret(program, syscallNumber(name, abi), [], AUDIT_ARCH[abi]);
      // Two names may share a number.
      const given = names[action - RETURN.errno - 1] ?? '';
      return (
        !unknownNames.has(name) &&
        given !== names[at] &&
        syscallNumber(given, abi) !== syscallNumber(name, abi)
      );
    });
    expect(wrong).toEqual([]);
    expect(names.length - unknownNames.size).toBeGreaterThan(280);
    expect(unknownNames).toContain('no_such_call');
  });
}

test('on random profiles, a verdict is withheld exactly where the compiled filter departs from the profile', async () => {
  const counts = { judged: 0, withheld: 0 };
  const agrees = async (profile, calls) => {
    const enforcement = await enforce(profile).catch((error) => {
      expect(error.message).toMatch(/EEXIST|hangs/);
    });
    if (!enforcement) return;
    const here = system({ arch: process.arch });
    const policy = load(profile);
    for (const { name, args } of [...policy.edges(here), ...calls]) {
      const access = syscall(name, ...args);
      const [written, judged] = [policy.model(here).predict(access), enforcement.predict(access)];
      const action = interpret(enforcement.layers[0].program, syscallNumber(name, process.arch), args);
      const withheld = enforcement.explainGap(access, judged) !== undefined;
      counts[withheld ? 'withheld' : 'judged']++;
      if (!withheld) expect(judged.errno ?? judged.outcome).toBe(describeEffect(action));
      if (written.outcome === 'unknown') continue;
      expect(judged).toEqual(written);
      // Killing the thread, the process and trapping are all `deny`.
      if (describeEffect(action) !== 'deny') {
        expect(withheld).toBe(describeEffect(action) !== (written.errno ?? written.outcome));
      }
    }
  };
  const calls = fc.array(arbitrary.call, { minLength: 20, maxLength: 20 });
  await fc.assert(fc.asyncProperty(arbitrary.profile, calls, agrees), {
    seed: 1,
    numRuns: arbitrary.runs(200),
  });
  expect(counts.withheld).toBeLessThan(counts.judged / 100);
}, 600_000);

needs({ libseccomp: hasLibseccomp, corpus: hasCorpus })(
  'the real profiles equal their compiled filters, for every value of every call through every ABI',
  async () => {
    for (const file of corpusProfiles()) {
      for (const capabilities of [undefined, [], ['ALL']]) {
        const enforcement = await enforce(readFileSync(corpusProfile(file), 'utf8'), capabilities);
        const gaps = enforcement.gaps.map(({ operation }) => operation);
        const departs = (name, abi) =>
          [...listResults([], (input) => enforcement.treat(name, abi, input)).keys()].some(
            ({ departure }) => departure,
          );
        const departing = listAbis(process.arch).flatMap((abi) =>
          listNames(abi)
            .filter((name) => !gaps.includes(name) && departs(name, abi))
            .map((name) => `${abi} ${name}`),
        );
        expect(departing, `${file} with ${capabilities}`).toEqual([]);
      }
    }
  },
  60_000,
);

test('of two entries that overlap, the one that libseccomp took is named', async () => {
  const entries = [arg(0, 'EQ', 1), arg(1, 'EQ', 9)].map((test, at) =>
    deny('kill', { errnoRet: at + 2, args: [test] }),
  );
  const enforcement = await enforce(allowing(...entries));
  const action = interpret(enforcement.layers[0].program, syscallNumber('kill', process.arch), [1, 9]);
  const { errno, rule } = enforcement.predict(syscall('kill', 1, 9));
  expect([RETURN.errno + errno, rule.pointer]).toEqual([action, `/syscalls/${errno - 2}`]);
});

test('a rule that libseccomp refuses is an error at its entry', async () => {
  const args = [arg(0, 'EQ', 1)];
  const text = JSON.stringify(allowing(deny('kill', { args }), kill('kill', { args })), null, 1);
  const error = await enforce(text).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(PolicyError);
  expect(error).toMatchObject({ pointer: '/syscalls/1', line: 18 });
  expect(error.reason).toContain('refuses the rule for kill (EEXIST)');
});

test('conditions on which libseccomp loops for ever do not hang the caller', async () => {
  const entries = [
    [arg(0, 'LT', 5), arg(1, 'LT', 1)],
    [arg(0, 'LT', 5), arg(1, 'EQ', 1)],
    [arg(0, 'LE', 1)],
  ].map((args) => deny('kill', { args }));
  // A libseccomp without the fault compiles it.
  const result = await enforce(allowing(...entries)).then(
    ({ layers }) => layers[0].kind,
    ({ name, reason }) => `${name}: ${reason}`,
  );
  expect(result).toMatch(/^bpf$|^PolicyError: .* hangs or crashes on the rule for kill/);
}, 60_000);

test("a filter that is too long for the kernel names the kernel's limit", async () => {
  const entries = Array.from({ length: 4090 }, (_, value) => deny('ioctl', { args: [arg(1, 'EQ', value)] }));
  await expect(enforce(allowing(...entries))).rejects.toThrow(/instructions, past the limit of 4091/);
}, 60_000);
