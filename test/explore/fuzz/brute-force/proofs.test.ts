// The long form: POLICYWITNESS_RUNS=10000 npx vitest run test/explore/fuzz/brute-force
import { linkSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect } from 'vitest';
import { fixture } from '../../../../lib/index.js';
import { runs } from '../../../policy/sets/random-policies.js';
import { landlockAbi, tree } from '../../../support/policies.js';
import { hasProgram, needs } from '../../../support/prerequisites.js';
import { sbpl } from '../../helpers.js';
import { prove } from '../helpers.js';
import { askProfile, OTHER_RIGHTS, prepareKernel, RIGHTS, startKernel } from './sandboxes.js';
import { searchMoves } from './search.js';

const MOVES = 3;
const UNLIMITED = 2 ** 31 - 1;
const onKernel = needs({ 'Landlock ABI 3': landlockAbi >= 3, cc: hasProgram('cc') });

const DIRECTORIES = ['a', 'a/k', 'b'];
const FILES = ['a/k/s', 'b/f'];
const pick = fc.constantFrom;
const place = pick('', ...DIRECTORIES, ...DIRECTORIES, ...FILES);

const situation = fc.record({
  action: pick('read', 'write'),
  covered: pick('a/k', 'a/k/s', 'a/**/s'),
  hardLink: pick(undefined, undefined, undefined, 'b/f'),
});

/** Proves a requirement, and looks for a way to break it. Gives what came of it. */
async function compare({ action, covered, hardLink }, makePolicy, startSandbox) {
  const files = fixture({ stash: {}, 'w/a/k/s': '', 'w/b': {} });
  try {
    const root = files.path('w');
    const at = (name) => (name ? `${root}/${name}` : root);
    const entries = new Map([
      ...DIRECTORIES.map((name) => [at(name), { type: 'directory' }]),
      [at('a/k/s'), { type: 'file' }],
    ]);
    entries.set(at('b/f'), hardLink ? entries.get(at('a/k/s')) : { type: 'file' });
    if (hardLink) linkSync(at('a/k/s'), at('b/f'));
    else writeFileSync(at('b/f'), '');

    const policy = makePolicy(at);
    const isGlob = covered.includes('*');
    const requirement = { [isGlob ? 'glob' : 'beneath']: at(covered), actions: [action] };
    const { coverage, failures, findings } = await prove(policy, { mustDeny: [requirement] });
    expect(failures).toEqual([]);
    const [{ proved, reason }] = coverage;

    const covers = (path) =>
      isGlob ? path.startsWith(at('a/')) && path.endsWith('/s') : `${path}/`.startsWith(`${at(covered)}/`);
    const coversNew = (path) => covers(path) && !(isGlob && policy.format !== 'sbpl');
    const sandbox = startSandbox(policy, at, entries, files.path('stash'));
    try {
      const moves = searchMoves(
        { root, entries, covers, coversNew, action },
        sandbox,
        findings.length ? 1 : MOVES,
      );
      const shown = JSON.stringify({ policy, requirement, hardLink, moves, reason }).replaceAll(root, 'W');
      expect(proved && moves !== undefined, shown).toBe(false);
      if (proved) return 'proved';
      if (moves) return moves.length ? 'broken by moves' : 'broken at once';
      return findings.length ? 'refuted' : 'cautious';
    } finally {
      await sandbox.stop();
    }
  } finally {
    files.remove();
  }
}

async function tally(cases, check) {
  const counts = {};
  const samples = fc.sample(cases, runs(60));
  for (const each of samples) {
    const outcome = await check(each);
    counts[outcome] = (counts[outcome] ?? 0) + 1;
  }
  if (process.env.POLICYWITNESS_RUNS) console.log(counts);
  expect(counts.proved).toBeGreaterThan(samples.length / 10);
  expect(counts['broken by moves']).toBeGreaterThan(0);
  expect(counts.cautious ?? 0).toBeLessThan(samples.length / 6);
}

onKernel(
  'what is proved under Landlock withstands any three moves on the kernel',
  async () => {
    const kernel = prepareKernel(tree().root);
    const names = Object.keys(RIGHTS);
    const rights = fc.oneof(
      fc.subarray(names, { minLength: 1 }),
      fc.subarray(names.slice(2, -1), { minLength: 2 }),
    );
    const layer = fc.record({
      unhandled: fc.subarray(names.slice(2, -2), { maxLength: 1 }),
      grants: fc.array(fc.tuple(place, rights), { minLength: 1, maxLength: 3 }),
    });
    await tally(fc.tuple(situation, fc.array(layer, { minLength: 1, maxLength: 2 })), ([each, drawn]) => {
      const placeLayers = (at) =>
        drawn.map(({ unhandled, grants }) => {
          const handled = names.filter((name) => !unhandled.includes(name));
          const fits = (name, right) =>
            handled.includes(right) && (!FILES.includes(name) || /^(read|write)_file|truncate/.test(right));
          return {
            handled: [...handled, ...Object.keys(OTHER_RIGHTS)],
            grants: grants
              .map(([name, all]) => [at(name), all.filter((right) => fits(name, right))])
              .filter(([, all]) => all.length),
          };
        });
      const makePolicy = (at) =>
        placeLayers(at).map(({ handled, grants }) => {
          const pathBeneath = grants.map(([path, allowedAccess]) => ({ allowedAccess, parent: [path] }));
          return {
            format: 'landlock',
            config: { ruleset: [{ handledAccessFs: handled }], ...(grants.length && { pathBeneath }) },
          };
        });
      return compare(each, makePolicy, (_, at, entries, stash) =>
        startKernel(kernel, placeLayers(at), entries, stash),
      );
    });
  },
  UNLIMITED,
);

onKernel(
  'what is proved under SBPL withstands any three moves that predict allows',
  async () => {
    const filter = fc.oneof(
      fc
        .tuple(pick('subpath', 'subpath', 'literal', 'prefix'), place)
        .map(([kind, name]) => `(${kind} "W${name && `/${name}`}")`),
      pick('/s$', '/k/s$', '/k(/|$)', '/a/.*s$', '\\.txt$', '/new(/|$)', '/b/.*/s$').map(
        (end) => `(regex #"^W(/.*)?${end}")`,
      ),
    );
    const operations = pick(
      'file*',
      'file-read*',
      'file-write*',
      'file-write*',
      'file-write-unlink',
      'file-write-create',
      'file-write-data',
      'file-link',
    );
    const rule = fc.tuple(pick('allow', 'deny'), operations, filter).map((parts) => `(${parts.join(' ')})`);
    const opening = fc
      .tuple(pick('file-write*', 'file-read* file-write*'), place)
      .map(([what, name]) => `(allow ${what} (subpath "W${name && `/${name}`}"))`);
    const closing = filter.map((each) => `(deny file-read* file-write* ${each})`);
    await tally(
      fc.tuple(situation, fc.tuple(opening, fc.array(rule, { maxLength: 4 }), closing)),
      ([each, rules]) => {
        const makePolicy = (at) =>
          sbpl('(deny default) (allow file-read-metadata)', rules.flat().join('\n').replaceAll('W', at('')));
        return compare(each, makePolicy, askProfile);
      },
    );
  },
  UNLIMITED,
);
