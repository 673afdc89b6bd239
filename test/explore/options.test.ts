import { relative } from 'node:path';
import { expect, test } from 'vitest';
import { diff, fuzz } from '../../lib/explore/index.js';
import { PolicyError } from '../../lib/index.js';
import { allowAll, tree } from '../support/policies.js';
import { onKernel, sbpl } from './helpers.js';

const entry = { beneath: '/x', actions: ['read'] };

test.each([
  [{ mustdeny: [] }, 'options.mustdeny: unknown key (did you mean mustDeny?)'],
  [
    { mustDeny: [{ ...entry, actions: ['raed'] }] },
    'options.mustDeny[0].actions[0]: unknown value "raed" (did you mean read?)',
  ],
  [{ mustDeny: [{ ...entry, actions: ['exec'] }] }, 'options.mustDeny[0].actions[0]: unknown value "exec"'],
  [{ mustAllow: [{ ...entry, actions: [] }] }, 'options.mustAllow[0].actions: is empty'],
  [{ mustAllow: [{ beneth: '/x', actions: ['read'] }] }, 'options.mustAllow[0].beneth: unknown key'],
  [{ mustDeny: [{ ...entry, glob: '*' }] }, 'options.mustDeny[0]: needs either beneath or glob'],
  [{ mustDeny: [{ actions: ['read'] }] }, 'options.mustDeny[0]: needs either beneath or glob'],
  [{ mustDeny: [{ glob: '!x', actions: ['read'] }] }, 'options.mustDeny[0].glob: cannot be negated'],
  [{ mustDeny: [{ ...entry, beneath: '~/.ssh' }] }, 'options.mustDeny[0].beneath: starts with ~'],
  [
    { mustDeny: [{ glob: '*/../x', actions: ['read'] }] },
    'options.mustDeny[0].glob: has .. after a wildcard',
  ],
  [{ exclude: ['{a/b,c}'.repeat(9)] }, 'options.exclude[0]: is past the limit of 256 alternatives'],
  [
    { mustDeny: [{ ...entry, beneath: '**/.env' }] },
    'options.mustDeny[0].beneath: does not exist and has a wildcard',
  ],
  [{ exclude: ['!x'] }, 'options.exclude[0]: cannot be negated'],
  [{ roots: ['/no/such/root'] }, 'options.roots[0]: /no/such/root cannot be reached (ENOENT)'],
  [{ roots: ['a\0b'] }, 'options.roots[0]: holds a NUL byte'],
  [{ roots: '/tmp' }, 'options.roots: '],
  [{ mutable: [process.execPath] }, 'is not a directory'],
  [{ shard: { index: -1, count: 2 } }, 'options.shard.index: must be an integer from 0'],
  [{ shard: { index: 3, count: 2 } }, 'options.shard: index cannot be above count'],
  [{ runs: 0 }, 'options.runs: must be an integer'],
  [{ seed: 1.5 }, 'options.seed: must be an integer'],
  [{ timeoutMs: 0 }, 'options.timeoutMs: must be above 0'],
  [{ signal: {} }, 'options.signal: must be an AbortSignal'],
  [[], 'options: expected an object'],
])('fuzz refuses %j', async (options, message) => {
  const error = await fuzz(allowAll, options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(TypeError);
  expect(error.message).toContain(message);
});

test('diff refuses the options of fuzz, and names the side that is wrong', async () => {
  await expect(diff(allowAll, allowAll, { seed: 1 })).rejects.toThrow('options.seed: unknown key');
  await expect(diff(allowAll, { ...allowAll, abl: 1 })).rejects.toThrow('after.abl: unknown key');
  await expect(diff(sbpl('(allow'), allowAll)).rejects.toThrow(/^before: line 2/);
  await expect(fuzz(sbpl('(allow'))).rejects.toBeInstanceOf(PolicyError);
});

onKernel('relative paths and globs are taken from the working directory', async () => {
  const t = tree({ 'a/key': '', 'b/x.pem': '' });
  const from = relative(process.cwd(), t.root);
  const mustDeny = [
    { beneath: `${from}/a`, actions: ['read'] },
    { glob: `${from}/**/*.pem`, actions: ['read'] },
  ];
  const { findings, coverage } = await fuzz(allowAll, { roots: [from], mustDeny, runs: 20 });
  expect(findings.map(({ step }) => step.attempt.requested_path)).toEqual([
    t.path('a/key'),
    t.path('b/x.pem'),
  ]);
  expect(coverage.map(({ target }) => target)).toEqual([t.path('a'), `${t.root}/**/*.pem`]);
});
