import fc from 'fast-check';
import { expect, test } from 'vitest';
import { probe, witness } from '../../lib/index.js';

const landlockJson = JSON.stringify({
  abi: 5,
  variable: [{ name: 'a', literal: ['/usr', '/etc'] }],
  pathBeneath: [{ allowedAccess: ['abi.read_execute'], parent: ['${a}/x'] }],
  netPort: [{ allowedAccess: ['bind_tcp'], port: [80] }],
});
const landlockToml =
  'abi = 5\n[[path_beneath]]\nallowed_access = ["read_file"]\nparent = ["/usr"]\n[[ruleset]]\nscoped = ["signal"]';
const seccomp = JSON.stringify({
  defaultAction: 'SCMP_ACT_ERRNO',
  syscalls: [
    {
      names: ['openat'],
      action: 'SCMP_ACT_ALLOW',
      args: [{ index: 2, op: 'SCMP_CMP_GT', value: 1 }],
      includes: { minKernel: '4.8' },
    },
  ],
});
const probe_plan = [
  probe.read('/etc/hosts'),
  probe.bind({ port: 80 }),
  probe.syscall('openat', [1, 2]),
  probe.exec('/bin/true', ['a']),
];
const specimen = JSON.stringify({
  policy: { format: 'landlock', config: landlockToml },
  probe_plan,
  mutable: ['/'],
});

/** The text with up to three of its tokens replaced. */
function damaged(text) {
  const tokens = text.match(/"(\\.|[^"\\])*"|\w+|[^\w"]/g);
  const token = fc.oneof(
    fc.constantFrom(...tokens, '', 'null', '-1', '1e400', '99999999999999999999', '"__proto__"', '[]', '{}'),
    fc.json({ maxDepth: 1 }),
  );
  const edits = fc.array(fc.tuple(fc.nat(tokens.length - 1), token), { minLength: 1, maxLength: 3 });
  return edits.map((drawn) => drawn.reduce((all, [index, value]) => all.with(index, value), tokens).join(''));
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

test.for([
  [
    'Landlock JSON',
    damaged(landlockJson).map((config) => ({ policy: { format: 'landlock', config }, probe_plan })),
  ],
  [
    'Landlock TOML',
    damaged(landlockToml).map((config) => ({ policy: { format: 'landlock', config }, probe_plan })),
  ],
  [
    'a seccomp profile',
    damaged(seccomp).map((profile) => ({ policy: { format: 'seccomp', profile }, probe_plan })),
  ],
  ['a specimen', damaged(specimen).map(parsed)],
])('damage to %s is refused by name, or does no harm', async ([, specimens]) => {
  const outcomes = new Set();
  const property = fc.asyncProperty(specimens, async (input) => {
    const { normalized_outcome, error } = await witness(input, { evidence: 'prediction' });
    outcomes.add(normalized_outcome);
    expect(['ok', 'bad_request', 'bad_policy'], error).toContain(normalized_outcome);
  });
  await fc.assert(property, { seed: 9, numRuns: 3000 });
  expect([outcomes.has('ok'), outcomes.size > 1]).toEqual([true, true]);
});
