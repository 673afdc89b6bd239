import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PolicyError, predict, probe, witness } from '../../../lib/index.js';
import { landlockAbi, tree, verdictsOf, withLandlock } from '../../support/policies.js';
import { corpus, hasCorpus, needs } from '../../support/prerequisites.js';

const outcomes = (config, probes) =>
  predict({ format: 'landlock', config }, probes).map((check) => check.outcome);
const beneath = (parent, allowedAccess = ['read_file']) => ({ pathBeneath: [{ allowedAccess, parent }] });

function errorOf(config) {
  try {
    predict({ format: 'landlock', config }, []);
  } catch (error) {
    expect(error).toBeInstanceOf(PolicyError);
    return error;
  }
  throw new Error('it loaded');
}

test('variables merge, multiply out, and are not expanded twice', () => {
  const t = tree({ 'a/x/f': '', 'a/y/f': '', 'b/x/f': '', 'c/x/f': '', '$/f': '', '${sub}/f': '' });
  const variable = [
    { name: 'top', literal: [t.path('a')] },
    { name: 'top', literal: [t.path('b')] },
    { name: 'sub', literal: ['x', 'y'] },
    { name: 'odd', literal: ['${sub}'] },
    { name: 'none' },
  ];
  const config = {
    variable,
    ...beneath(['${top}/${sub}', t.path('$$'), t.path('${odd}'), t.path('c${none}')]),
  };
  const files = ['a/x/f', 'a/y/f', 'b/x/f', '$/f', '${sub}/f', 'c/x/f'];
  expect(
    outcomes(
      config,
      files.map((name) => probe.read(t.path(name))),
    ),
  ).toEqual([...new Array(5).fill('allow'), 'deny']);
});

test('only the rights that are declared or granted somewhere are handled', () => {
  const t = tree({ f: '' });
  expect(outcomes(beneath(['/usr']), [probe.read(t.path('f')), probe.write(t.path('f'))])).toEqual([
    'deny',
    'allow',
  ]);
});

withLandlock(10)('abi expands the groups, and does not cap named rights', () => {
  const probes = [
    probe.truncate('/x'),
    probe.connectUnix('/x'),
    probe.bind({ port: 1 }),
    probe.bind({ port: 1, protocol: 'udp' }),
  ];
  const all = (abi) => ({ abi, ruleset: [{ handledAccessFs: ['abi.all'], handledAccessNet: ['abi.all'] }] });
  expect(outcomes(all(2), probes)).toEqual(['allow', 'allow', 'allow', 'allow']);
  expect(outcomes(all(4), probes)).toEqual(['deny', 'allow', 'deny', 'allow']);
  expect(outcomes(all(99), probes)).toEqual(['deny', 'deny', 'deny', 'allow']);
  const named = { abi: 1, ruleset: [{ handledAccessFs: ['truncate'], handledAccessNet: ['bind_udp'] }] };
  expect(outcomes(named, probes)).toEqual(['deny', 'allow', 'allow', 'deny']);
});

test.for([
  [{ abi: 5 }, /handles no right/],
  [beneath(['/'], ['abi.all']), /needs a top-level abi/],
  [beneath(['/'], ['read_files']), /did you mean read_file/],
  [beneath([]), /must not be empty/],
  [beneath(['${home}']), /"home" is not defined/],
  [beneath(['${home']), /no closing/],
  [{ path_beneath: [] }, /JSON writes pathBeneath/],
  [{ ruleset: [{}] }, /must not be empty/],
  [{ netPort: [{ allowedAccess: ['bind_tcp'], port: [65_536] }] }, /65535/],
  [{ variable: [{ name: '1a' }], ...beneath(['/']) }, /a letter/],
  [
    { variable: [{ name: 'a', literal: [...'0123456789'] }], ...beneath(['${a}'.repeat(30)]) },
    /limit of 100000 paths/,
  ],
  ['{"abi": 5, "abi": 6}', /stands twice/],
  ['{"a":'.repeat(100_000), /nested past the limit/],
])('%j is refused', ([config, message]) => {
  expect(errorOf(config).message).toMatch(message);
});

test('a fault in text has its line and column', () => {
  expect(errorOf('{\n  "abi": 5,\n  "ruleset": [}\n}')).toMatchObject({ line: 3, column: 15 });
  expect(errorOf('{\n  "pathBeneat": []\n}')).toMatchObject({ line: 2, column: 3 });
  expect(errorOf('abi = 5\nruleset = = 1')).toMatchObject({ line: 2, column: 11 });
  expect(errorOf('abi = 5\n\n[[path_beneath]]\nallowed_access = ["nope"]\nparent = ["/"]')).toMatchObject({
    line: 3,
  });
});

withLandlock()(
  'a file gives the same result however it was saved, and is read again on each call',
  async () => {
    const t = tree({ 'é 日本/f': '', other: '' });
    const toml = `# é\n\n[[path_beneath]]\nallowed_access = ["read_file"]\nparent = ["${t.path('é 日本')}"]\n`;
    const json = JSON.stringify(beneath([t.path('é 日本')]), null, 2);
    const probes = [probe.read(t.path('é 日本/f')), probe.read(t.path('other'))];
    for (const text of [toml, json]) {
      const files = tree({
        clean: text,
        windows: `\uFEFF\r\n${text.replaceAll('\n', '\r\n')}\r\n`,
        wide: Buffer.from(`\uFEFF${text}`, 'utf16le'),
      });
      for (const name of ['clean', 'windows']) {
        expect(await verdictsOf({ format: 'landlock', file: files.path(name) }, probes)).toEqual([
          'allowed',
          'denied',
        ]);
      }
      expect(
        (await witness({ policy: { format: 'landlock', file: files.path('wide') }, probe_plan: [] })).error,
      ).toMatch(/not UTF-8/);
    }
  },
);

test('the deciding rule has its place', () => {
  const t = tree({
    'p.toml':
      '\n[[path_beneath]]\nallowed_access = ["read_file"]\nparent = ["/usr"]\n\n[[path_beneath]]\nallowed_access = ["read_file"]\nparent = ["/nope", "/etc"]\n',
  });
  const [check] = predict({ format: 'landlock', file: t.path('p.toml') }, [
    { operation: 'file-read-data', filter: { kind: 'path', value: '/etc/passwd' } },
  ]);
  expect(check.rule).toEqual({
    text: 'read_file beneath /etc',
    file: t.path('p.toml'),
    line: 6,
    column: 1,
    pointer: '/path_beneath/1/parent/1',
  });
});

needs({ corpus: hasCorpus, Landlock: landlockAbi > 0 })(
  'every landlockconfig file in the corpus loads and runs',
  async () => {
    const directories = ['landlockconfig/examples', 'landlockconfig/tests', 'island'].map((name) =>
      join(corpus, 'linux', name),
    );
    const files = directories.flatMap((directory) =>
      readdirSync(directory, { recursive: true }).map((name) => join(directory, name)),
    );
    const policies = files.filter((file) => /\.(json|toml)$/.test(file));
    expect(policies.length).toBeGreaterThanOrEqual(12);
    const t = tree({ f: '' });
    const probe_plan = [
      probe.read('/etc/passwd'),
      probe.write(t.path('f')),
      probe.list('/var'),
      probe.exec('/bin/true'),
      probe.bind({ port: 0 }),
      probe.read('/proc/self/status'),
    ];
    for (const file of policies) {
      const { normalized_outcome, steps } = await witness(
        {
          policy: { format: 'landlock', file },
          probe_plan,
        },
        { routes: false },
      );
      expect([file, normalized_outcome]).toEqual([file, 'ok']);
      expect(steps.map((step) => step.sandbox_check.outcome)).toEqual(
        steps.map((step) => ({ allowed: 'allow', denied: 'deny' })[step.verdict]),
      );
      expect(steps.some((step) => step.verdict === 'denied')).toBe(true);
    }
  },
);

test.for([
  ['{"ruleset": [{"handledAccessFs": ["execute",]}]}', /column 44: not valid JSON: a trailing comma/],
  ['{"abi": 5,\n}', /line 1, column 10: not valid JSON: a trailing comma/],
  ['{"abi": ,}', /value expected/],
  ['{“abi”: 5}', /curly quote/],
  ['{"abi":\u00a05}', /no-break space/],
  ['{ // mine\n}', /comments/],
  ['[[path_beneath]]\nparent = [“/usr”]', /line 2.*curly quote/],
  [
    '[[path_beneath]]\nallowedAccess = ["execute"]\nparent = ["/usr"]',
    /allowedAccess.*TOML writes allowed_access/,
  ],
  ['[[ruleset]]\nhandledAccessFs = ["execute"]', /TOML writes handled_access_fs/],
])('the slip in %j is named', ([config, message]) => {
  expect(errorOf(config).message).toMatch(message);
});
