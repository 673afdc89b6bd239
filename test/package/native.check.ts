import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FINGERPRINT } from '../../lib/abi.js';
import { pathOf } from '../../scripts/prebuilds/platforms.js';
import { PREDICTIONS, Project } from './project.js';

const here = { os: 'linux', arch: process.arch };

const refusal = (outcome, message) => ({
  predictions: PREDICTIONS,
  outcome,
  verdicts: ['inconclusive', 'inconclusive'],
  error: expect.stringMatching(message),
});

/** Makes a binary into one that was built from another header. x64 code holds the number in one piece. */
function changeFingerprint(file) {
  const bytes = readFileSync(file);
  const forms = [Uint32Array.of(FINGERPRINT), Float64Array.of(FINGERPRINT)].map(({ buffer }) =>
    Buffer.from(buffer),
  );
  const places = forms.flatMap((form) => {
    const found = [];
    for (let at = bytes.indexOf(form); at >= 0; at = bytes.indexOf(form, at + 1))
      found.push(at + form.length - 3);
    return found;
  });
  expect(places).not.toEqual([]);
  for (const at of places) bytes[at] ^= 1;
  writeFileSync(file, bytes);
}

test('predict works with no addon at all', async () => {
  const project = await Project.withTarball();
  rmSync(project.installed('prebuilds'), { recursive: true });
  expect(await project.survey()).toEqual(refusal('sandbox_unavailable', /npm rebuild policywitness/));
});

test('a worker that does not match its addon is refused', async () => {
  const project = await Project.withTarball();
  changeFingerprint(project.installed(pathOf(here, 'worker')));
  expect(await project.survey()).toEqual(refusal('worker_spawn_failed', /does not match this version/));
});

test('an addon that does not match the library is refused', async () => {
  const project = await Project.withTarball();
  changeFingerprint(project.installed(pathOf(here, 'addon')));
  expect(await project.survey()).toEqual(refusal('sandbox_unavailable', /built from another version/));
});

test('a worker that has lost its run bit is named', async () => {
  const project = await Project.withTarball();
  chmodSync(project.installed(pathOf(here, 'worker')), 0o644);
  expect(await project.survey()).toEqual(refusal('worker_spawn_failed', /policywitness-worker.*EACCES/));
});

test('the glibc addon is not chosen where the C library is musl', async () => {
  const project = await Project.withTarball();
  // node-gyp-build reads this before it looks for /etc/alpine-release.
  project.write('musl.mjs', "process.env.LIBC = 'musl'; await import('./survey.mjs');");
  expect(await project.survey('musl.mjs')).toEqual(
    refusal('sandbox_unavailable', /No native build.*libc=musl/),
  );
});
