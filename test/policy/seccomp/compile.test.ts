import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect } from 'vitest';
import { PolicyError } from '../../../lib/policy/errors.js';
import { allows, errnoOf, kills } from '../../../lib/policy/seccomp/actions.js';
import { RETURN } from '../../../lib/policy/seccomp/bpf.js';
import { syscallNames, syscallNumber } from '../../../lib/policy/seccomp/syscalls.js';
import { compileFilter, libseccompKnows } from '../../../lib/run/libseccomp.js';
import { hasCorpus, needs } from '../../support/prerequisites.js';
import * as arbitrary from './arbitraries.js';
import { interpret } from './interpreter.js';
import { hasLibseccomp } from './kernel.js';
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
const here = () => system({ arch: process.arch }, libseccompKnows);
const compile = (profile) => compileFilter(load(profile).enforce(here()).layers[0]);

/** How many of the calls the model has an answer for. Each answer must be the compiled filter's. */
function compare(enforcement, program, calls) {
  const decided = calls
    .map(({ name, args }) => syscall(name, ...args))
    .map((access) => ({ access, decision: enforcement.predict(access) }))
    .filter(({ access, decision }) => !enforcement.explainGap(access, decision));
  for (const { access, decision } of decided) {
    const action = interpret(program, syscallNumber(access.name, process.arch), access.args);
    const compiled = effectOf(action);
    if (compiled !== (decision.errno ?? decision.outcome)) {
      expect.fail(`${access.name}(${access.args}) gets ${compiled}, and not ${decision.rule.text}`);
    }
  }
  return decided.length;
}

function effectOf(action) {
  if (allows(action)) return 'allow';
  return kills(action) ? 'deny' : errnoOf(action);
}

test('libseccomp gives every name that it knows the number that our table does', async () => {
  const names = syscallNames(process.arch).filter(libseccompKnows);
  const { program } = await compile(allowing(...names.map((name, at) => deny(name, { errnoRet: at + 1 }))));
  expect(names.length).toBeGreaterThan(280);
  expect(names.map((name) => interpret(program, syscallNumber(name, process.arch)))).toEqual(
    names.map((_, at) => RETURN.errno + at + 1),
  );
  expect(libseccompKnows('no_such_call')).toBe(false);
});

test('the model agrees with the compiled filter on random profiles', async () => {
  const runs = Number(process.env.POLICYWITNESS_RUNS ?? 1000);
  let decided = 0;
  const agrees = async (profile, calls) => {
    const policy = load(profile);
    const enforcement = policy.enforce(here());
    const filter = await compileFilter(enforcement.layers[0]).catch((error) => {
      expect(error.message).toMatch(/EEXIST|hangs/);
    });
    if (filter) decided += compare(enforcement, filter.program, [...policy.edges(here()), ...calls]);
  };
  const calls = fc.array(arbitrary.call, { minLength: 40, maxLength: 40 });
  await fc.assert(fc.asyncProperty(arbitrary.profile, calls, agrees), { seed: 1, numRuns: runs });
  expect(decided).toBeGreaterThan(runs * 40);
}, 600_000);

needs({ libseccomp: hasLibseccomp, corpus: hasCorpus })(
  'the model agrees with the compiled filter at every edge of the real profiles',
  async () => {
    for (const name of corpusProfiles()) {
      for (const capabilities of [undefined, [], ['ALL']]) {
        const policy = load(readFileSync(corpusProfile(name), 'utf8'), capabilities);
        const enforcement = policy.enforce(here());
        const { program } = await compileFilter(enforcement.layers[0]);
        const edges = policy.edges(here());
        const known = edges.filter((edge) => libseccompKnows(edge.name));
        expect(compare(enforcement, program, known)).toBe(known.length);
      }
    }
  },
);

test('a layer is compiled once', async () => {
  const [layer] = load(allowing(deny('kill'))).enforce(here()).layers;
  expect(await compileFilter(layer)).toBe(await compileFilter(layer));
});

test('a rule that libseccomp refuses is an error at its entry', async () => {
  const args = [arg(0, 'EQ', 1)];
  const text = JSON.stringify(allowing(deny('kill', { args }), kill('kill', { args })), null, 1);
  const error = await compile(text).catch((thrown) => thrown);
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
  const result = await compile(allowing(...entries)).then(
    ({ kind }) => kind,
    ({ name, reason }) => `${name}: ${reason}`,
  );
  expect(result).toMatch(/^bpf$|^PolicyError: .* hangs or crashes on the rule for kill/);
});

test("a filter that is too long for the kernel names the kernel's limit", async () => {
  const entries = Array.from({ length: 4090 }, (_, value) => deny('ioctl', { args: [arg(1, 'EQ', value)] }));
  await expect(compile(allowing(...entries))).rejects.toThrow(/instructions, past the limit of 4091/);
});
