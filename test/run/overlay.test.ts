import { spawnSync } from 'node:child_process';
import { linkSync, readdirSync } from 'node:fs';
import { expect } from 'vitest';
import { fixture, probe } from '../../lib/index.js';
import { allowAll, denyAll, landlockAbi, tree } from '../support/policies.js';
import { needs } from '../support/prerequisites.js';
import { runScript } from '../support/processes.js';

const MOUNT = 'mount -t overlay o -o lowerdir=lower,upperdir=upper,workdir=work top && exec "$@"';
const IN_OVERLAY = ['unshare', '-Urm', 'sh', '-c', MOUNT, 'sh'];
const ENTRIES = { 'lower/f': 'precious', 'lower/single': 'precious', upper: {}, work: {}, top: {} };

function hasOverlays() {
  using t = fixture(ENTRIES);
  return spawnSync(IN_OVERLAY[0], [...IN_OVERLAY.slice(1), 'true'], { cwd: t.root }).status === 0;
}

const test = needs({ overlayfs: hasOverlays(), Landlock: landlockAbi >= 3 });

/** Runs Node on an overlay at top/, in which f and g are one file. Gives the verdicts, and what was copied up. */
async function runOnOverlay(policy, build, { mutable = false } = {}) {
  const t = tree(ENTRIES);
  linkSync(t.path('lower/f'), t.path('lower/g'));
  const probe_plan = build((name) => t.path('top', name));
  const script = `const { steps } = await pw.witness(data, { routes: false });
    console.log(JSON.stringify(steps.map((step) => step.reason ?? step.verdict)));`;
  const specimen = { policy, probe_plan, mutable: mutable ? [t.path('top')] : [] };
  const verdicts = await runScript(script, specimen, { prefix: IN_OVERLAY, cwd: t.root });
  return { verdicts, copied: readdirSync(t.path('upper')) };
}

test('no control copies a file up', async () => {
  const names = ['chmod', 'fchmodat', 'chown', 'fchownat', 'utimensat', 'setxattr'];
  const filter = {
    format: 'seccomp',
    profile: { defaultAction: 'SCMP_ACT_ALLOW', syscalls: [{ names, action: 'SCMP_ACT_ERRNO' }] },
  };
  const builders = ['write', 'create', 'truncate', 'unlink', 'chmod', 'chown', 'utimes', 'setxattr'];
  const build = (at) => [
    ...builders.map((name) => probe[name](at('single'))),
    probe.link(at('single'), at('new')),
    probe.rename(at('single'), at('new')),
    probe.rename(at('single'), at('f')),
  ];
  expect(await runOnOverlay([denyAll, filter], build, { mutable: true })).toEqual({
    verdicts: new Array(11).fill('denied'),
    copied: [],
  });
});

test('a write that would split a hard link is refused outside mutable', async () => {
  const build = (at) => [probe.write(at('f')), probe.create(at('g'))];
  expect(await runOnOverlay(allowAll, build)).toEqual({ verdicts: ['refused', 'refused'], copied: [] });
  expect((await runOnOverlay(allowAll, build, { mutable: true })).verdicts).toEqual(['allowed', 'allowed']);
});

test('a link to a file that the overlay copies up is removed', async () => {
  expect(await runOnOverlay(allowAll, (at) => [probe.link(at('g'), at('new'))])).toEqual({
    verdicts: ['allowed'],
    copied: ['g'],
  });
});
