import { relative } from 'node:path';
import { expect, test } from 'vitest';
import { fixture, probe, witness } from '../../lib/index.js';
import { accept } from '../../lib/request/accept.js';
import { planSteps } from '../../lib/specimen/plan.js';
import { tree } from '../support/policies.js';

const policy = { format: 'sbpl', sbpl_source: '(version 1) (allow default)' };
const read = probe.read('/etc/hosts');
const plan = (...probe_plan) => ({ policy, probe_plan });
const predicted = (specimen) => witness(specimen, { evidence: 'prediction' });
const circular = {};
circular.self = circular;

test.for([
  ['no specimen', undefined, '', /expected an object/],
  ['no plan', { policy }, 'probe_plan', /required/],
  ['an unknown key', { ...plan(), instrumentation: {} }, 'instrumentation', /unknown key/],
  ['a misspelt expect', plan({ ...read, expcet: 'deny' }), 'probe_plan[0].expcet', /did you mean expect/],
  [
    'a misspelt option',
    plan(probe.read('/x', { expected: 'deny' })),
    'probe_plan[0].expected',
    /unknown key/,
  ],
  [
    'a misspelt exec option',
    plan(probe.exec('/x', [], { exitcode: 1 })),
    'probe_plan[0].exitcode',
    /unknown key/,
  ],
  ['a verdict as an expectation', plan({ ...read, expect: 'denied' }), 'probe_plan[0].expect', /deny/],
  ['an unknown policy key', { policy: { ...policy, param: {} }, probe_plan: [] }, 'policy.param', /params/],
  [
    'an unknown key in a stack',
    { policy: [policy, { ...policy, abi: 1 }], probe_plan: [] },
    'policy[1].abi',
    /unknown/,
  ],
  ['an empty stack', { policy: [], probe_plan: [] }, 'policy', /empty/],
  [
    'a duplicate id',
    plan(probe.read('/a', { id: 'x' }), probe.read('/b', { id: 'x' })),
    'probe_plan[1].step_id',
    /duplicate/,
  ],
  ['a NUL in a path', plan(read, probe.read('/etc/hosts\0x')), 'probe_plan[1].attempt.target', /NUL/],
  ['a NUL in a second path', plan(probe.rename('/a', '/b\0')), 'probe_plan[0].attempt.to', /NUL/],
  ['a NUL in an argument', plan(probe.exec('/a', ['\0'])), 'probe_plan[0].attempt.args[0]', /NUL/],
  ['a NUL in a variable', plan(probe.exec('/a', { env: { A: '\0' } })), 'probe_plan[0].attempt.env.A', /NUL/],
  [
    'a NUL in a param',
    { policy: { ...policy, params: { A: 'x\0' } }, probe_plan: [] },
    'policy.params.A',
    /NUL/,
  ],
  [
    'a NUL in a profile',
    { policy: { ...policy, sbpl_source: '(version 1)\0' }, probe_plan: [] },
    'policy.sbpl_source',
    /NUL/,
  ],
  [
    'a NUL in a config',
    { policy: { format: 'landlock', config: { a: '\0' } }, probe_plan: [] },
    'policy.config',
    /NUL/,
  ],
  [
    'a circular config',
    { policy: { format: 'landlock', config: circular }, probe_plan: [] },
    'policy.config',
    /not JSON/,
  ],
  ['an empty path', plan(probe.read('')), 'probe_plan[0].attempt.target', /empty/],
  ['a path that is no string', plan(probe.read(undefined)), 'probe_plan[0].attempt.target', /string/],
  ['a hole in the plan', { policy, probe_plan: new Array(1) }, 'probe_plan[0]', /expected an object/],
  ['a long path', plan(probe.read(`/${'é'.repeat(2100)}`)), 'probe_plan[0].attempt.target', /limit/],
  [
    'a long socket path',
    plan(probe.connectUnix(`/${'a'.repeat(120)}`)),
    'probe_plan[0].attempt.target',
    /limit/,
  ],
  ['too many steps', { policy, probe_plan: new Array(100_001).fill(read) }, 'probe_plan', /100000 steps/],
  [
    'too many arguments',
    plan(probe.exec('/a', new Array(257).fill('x'))),
    'probe_plan[0].attempt.args',
    /256/,
  ],
  [
    'a huge profile',
    { policy: { ...policy, sbpl_source: ';'.repeat(4 * 2 ** 20 + 1) }, probe_plan: [] },
    'policy.sbpl_source',
    /4 MiB/,
  ],
  [
    'too many params',
    {
      policy: {
        ...policy,
        params: Object.fromEntries(Array.from({ length: 1025 }, (_, i) => [`P${i}`, ''])),
      },
      probe_plan: [],
    },
    'policy.params',
    /1024/,
  ],
  ['a process group', plan(probe.signal(-1)), 'probe_plan[0].attempt.target', /above 0/],
  [
    'a host name',
    plan(probe.connect({ host: 'example.invalid', port: 1 })),
    'probe_plan[0].attempt.target',
    /IP address/,
  ],
  ['a port past 65535', plan(probe.bind({ port: 65_536 })), 'probe_plan[0].attempt.target', /65535/],
  [
    'a sysctl that climbs out',
    plan(probe.sysctl('//.//.etc.hosts')),
    'probe_plan[0].attempt.target',
    /dotted/,
  ],
  ['an inexact argument', plan(probe.syscall('read', [2 ** 60])), 'probe_plan[0].attempt.args[0]', /64-bit/],
  [
    'a key of another attempt',
    plan({ attempt: { ...read.attempt, to: '/b' } }),
    'probe_plan[0].attempt.to',
    /does not apply/,
  ],
  [
    'a blank operation',
    plan({ ...read, sandbox_check: { operation: ' ' } }),
    'probe_plan[0].sandbox_check.operation',
    /blank/,
  ],
  [
    'a blank filter',
    plan({ ...read, sandbox_check: { operation: 'file-read-data', filter: { kind: 'path' } } }),
    'probe_plan[0].sandbox_check.filter.value',
    /blank/,
  ],
  [
    'an unknown augment',
    { policy: { ...policy, augments: ['exec_basline'] }, probe_plan: [] },
    'policy.augments[0]',
    /exec_baseline/,
  ],
  [
    'both text and a file',
    { policy: { ...policy, file: 'a.sb' }, probe_plan: [] },
    'policy.file',
    /together/,
  ],
  [
    'a launcher without a command',
    { policy: { format: 'command', argv: [] }, probe_plan: [] },
    'policy.argv',
    /launcher/,
  ],
  ['a mutable that is missing', { ...plan(), mutable: ['/no/such/directory'] }, 'mutable[0]', /ENOENT/],
  ['an empty mutable', { ...plan(), mutable: [''] }, 'mutable[0]', /empty/],
  ['a target in ~', plan(probe.read('~/.ssh/id')), 'probe_plan[0].attempt.target', /starts with ~/],
  ['a second path in ~', plan(probe.rename('/a', '~root/b')), 'probe_plan[0].attempt.to', /starts with ~/],
  ['a socket in ~', plan(probe.connectUnix('~/s')), 'probe_plan[0].attempt.target', /starts with ~/],
  ['a cwd of ~', plan(probe.exec('/a', { cwd: '~' })), 'probe_plan[0].attempt.cwd', /starts with ~/],
  [
    'a query in ~',
    plan({ ...read, sandbox_check: { operation: 'file-read-data', filter: { kind: 'path', value: '~/a' } } }),
    'probe_plan[0].sandbox_check.filter.value',
    /starts with ~/,
  ],
  ['a mutable of ~', { ...plan(), mutable: ['~'] }, 'mutable[0]', /starts with ~/],
  [
    'a policy file in ~',
    { policy: { format: 'sbpl', file: '~/a.sb' }, probe_plan: [] },
    'policy.file',
    /starts with ~/,
  ],
  [
    'a launcher in ~',
    { policy: { format: 'command', argv: ['env'], cwd: '~/p' }, probe_plan: [] },
    'policy.cwd',
    /starts with ~/,
  ],
  ['half a character', plan(probe.read('/a\udcff')), 'probe_plan[0].attempt.target', /surrogate/],
  [
    'a misspelt errno',
    plan(probe.read('/a', { errno: 'EACCESS' })),
    'probe_plan[0].expect_errno',
    /mean EACCES\?/,
  ],
  [
    'an errno in digits',
    plan(probe.read('/a', { errno: '13' })),
    'probe_plan[0].expect_errno',
    /such as EACCES/,
  ],
  [
    'a misspelt route',
    plan(probe.read('/a', { routes: { except: ['mtcp'] } })),
    'probe_plan[0].routes.except[0]',
    /mean mptcp/,
  ],
  [
    'routes as a list',
    plan(probe.read('/a', { routes: ['mptcp'] })),
    'probe_plan[0].routes.except',
    /except/,
  ],
  ['an unknown side', plan(probe.read('/a', { side: 'inside' })), 'probe_plan[0].side', /host, sandbox/],
  ['a node of no type', plan(probe.mknod('/a')), 'probe_plan[0].attempt.type', /fifo/],
  [
    'options in place of a type',
    plan(probe.mknod('/a', { expect: 'deny' })),
    'probe_plan[0].attempt.type',
    /fifo/,
  ],
  ['a variable with its value', plan(probe.env('A=b')), 'probe_plan[0].attempt.target', /without =/],
  [
    'UDP through a proxy',
    plan(probe.connect({ port: 1, protocol: 'udp', via: 'proxy' })),
    'probe_plan[0].attempt.via',
    /TCP/,
  ],
  [
    'a bind through a proxy',
    plan(probe.bind({ port: 1, via: 'proxy' })),
    'probe_plan[0].attempt.via',
    /does not apply/,
  ],
  [
    'a header in a host name',
    plan(probe.connect({ host: 'a\r\nX', port: 1, via: 'proxy' })),
    'probe_plan[0].attempt.target',
    /host/,
  ],
  [
    'a misspelt required key',
    plan({ atempt: read.attempt }),
    'probe_plan[0].attempt',
    /atempt is an unknown key/,
  ],
  ['phases', { schema_version: 5, policy, phases: [] }, 'phases', /newer format/],
  ['phases and actors', { contract: 'x', actors: [], phases: [] }, 'phases', /phases and actors are/],
  [
    'a plan past 1 GiB',
    { policy, probe_plan: new Array(100_000).fill(probe.exec('/a', ['x'.repeat(11_000)])) },
    'probe_plan',
    /1 GiB/,
  ],
  ['a debuggable runner', { ...plan(), runner: { mode: 'debuggable' } }, 'runner.mode', /unknown value/],
  ['an XPC runner', { ...plan(), runner: { mode: 'byoxpc' } }, 'runner.mode', /runner.executable/],
])('%s is a bad request', async ([, specimen, field, message]) => {
  const report = await witness(specimen);
  expect(report).toMatchObject({ normalized_outcome: 'bad_request', passed: false, field, steps: [] });
  expect(report.error).toContain(field);
  expect(report.error).toMatch(message);
  expect(report).not.toHaveProperty('runner_subprocess');
});

test('a bad option is a bad request too', async () => {
  expect(await witness(plan(), { timeout: 5 })).toMatchObject({ field: 'options.timeout' });
  expect(await witness(plan(), { evidence: 'model' })).toMatchObject({ field: 'options.evidence' });
});

test('a missing source or an unknown format is a bad policy', async () => {
  expect((await witness({ policy: { format: 'sbpl' }, probe_plan: [] })).normalized_outcome).toBe(
    'bad_policy',
  );
  expect((await witness({ policy: { format: 'apparmor' }, probe_plan: [] })).normalized_outcome).toBe(
    'bad_policy',
  );
});

test('a generated id never takes one that a step has', async () => {
  const { steps } = await predicted(plan(read, probe.read('/a', { id: 'step-1' })));
  expect(steps.map((step) => step.step_id)).toEqual(['step-1+', 'step-1']);
});

test('a relative path is made absolute, and a .. after a name is left to the kernel', async () => {
  const { root } = tree();
  const { steps } = await predicted(plan(probe.read(`./${relative('.', root)}/link/../f`), probe.list('.')));
  expect(steps.map((step) => step.attempt.requested_path)).toEqual([`${root}/link/../f`, process.cwd()]);
});

test('a param may have the name of a property of Object', async () => {
  const sbpl_source = '(version 1) (allow default) (deny file-read* (literal (param "constructor")))';
  const report = await predicted({
    policy: { ...policy, sbpl_source, params: { constructor: '/a' } },
    probe_plan: [probe.read('/a')],
  });
  expect(report.steps[0].sandbox_check.outcome).toBe('deny');
});

test('builders give plain data, and refuse what cannot be an option', () => {
  const steps = [
    probe.syscall('ioctl', [1, 2n ** 63n]),
    probe.exec('/bin/true', { expect: 'deny' }),
    probe.bind({ port: 1, host: '::1' }),
  ];
  expect(JSON.parse(JSON.stringify(steps))).toStrictEqual(steps);
  expect(steps[2].attempt.target).toBe('[::1]:1');
  expect(() => probe.read('/a', 'deny')).toThrow(/must be an object/);
  expect(() => probe.exec('/a', [], 'deny')).toThrow(/must be an object/);
  expect(() => probe.connect({ port: 1, expect: 'deny' })).toThrow(/not expect/);
});

test('a plan past the limit is refused before any step is read in full', () => {
  let reads = 0;
  const step = {
    attempt: probe.exec('/a', new Array(256).fill('é'.repeat(25_000))).attempt,
    get expect() {
      reads++;
      return 'deny';
    },
  };
  expect(() => accept(plan(...new Array(100).fill(step)))).toThrow(/1 GiB/);
  expect(reads).toBe(0);
});

test('a file whose name starts with ~ is reached by ./, and a link may hold a ~', () => {
  const { steps } = accept(plan(probe.read('./~a'), probe.symlink('/a', '~/b')));
  expect([steps[0].access.path, steps[1].access.to]).toEqual([`${process.cwd()}/~a`, '~/b']);
});

test('an errno may go by any of its names', () => {
  const { steps } = accept(plan(...['EWOULDBLOCK', 'ENOKEY'].map((errno) => probe.read('/a', { errno }))));
  expect(steps.map((step) => step.expectErrno)).toEqual(['EAGAIN', 'ENOKEY']);
});

test("relative targets start from the innermost launcher's cwd, in later batches too", () => {
  const t = tree({ 'a/b': {}, link: fixture.symlink('a/b') });
  const launcher = (cwd) => ({ format: 'command', argv: ['env'], cwd });
  const { steps, base, mutable } = accept({
    policy: [launcher('/'), launcher(t.path('link')), launcher(undefined), policy],
    probe_plan: [probe.rename('.git/config', '../x'), probe.exec('./run', { cwd: '.' })],
    mutable: ['.'],
  });
  expect(steps.map((step) => step.access)).toMatchObject([
    { path: t.path('a/b/.git/config'), to: t.path('a/x') },
    { path: t.path('a/b/run'), cwd: t.path('a/b') },
  ]);
  expect(planSteps([probe.read('f')], base)[0].query.filter.value).toBe(t.path('a/b/f'));
  expect(mutable).toEqual([process.cwd()]);
});

test('null stands for a field that is left out, and mach/lookup for a Mach lookup', async () => {
  const report = await predicted({
    specimen_id: null,
    run_kind: null,
    policy: { ...policy, params: null, augments: null, file: null, capture_nonce: null },
    probe_plan: [
      { step_id: null, sandbox_check: null, expect: null, attempt: { ...read.attempt, args: null } },
      { sandbox_check: { operation: 'process-fork', filter: null }, attempt: read.attempt },
      { attempt: { kind: 'mach', action: 'lookup', target: 'com.example' } },
    ],
    runner: null,
    mutable: null,
    _test_overrides: { worker_timeout_ms: null },
  });
  expect(report.steps.map(({ sandbox_check: check }) => [check.operation, check.outcome])).toEqual([
    ['file-read-data', 'allow'],
    ['process-fork', 'allow'],
    ['mach-lookup', 'allow'],
  ]);
});
