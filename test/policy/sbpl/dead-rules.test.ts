import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, vi } from 'vitest';
import { assertPolicy, lint, predict, probe, witness } from '../../../lib/index.js';
import { tree, withLandlock } from '../../support/policies.js';

const test = withLandlock();
const profile = (rules) => ({ format: 'sbpl', sbpl_source: `(version 1)\n${rules}` });

/** A directory in /tmp that is no fixture, with a file `f`. */
function plainDirectory() {
  const directory = realpathSync(mkdtempSync('/tmp/app.'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(`${directory}/f`, '');
  return directory;
}

/** What each channel says of reading a file, and which expectations that meets under each kind of evidence. */
async function ask(rules, path) {
  const policy = profile(rules);
  const read = probe.read(path, { routes: false });
  const meets = async (evidence) => {
    const meet = (expect) =>
      assertPolicy({ policy, probe_plan: [{ ...read, expect }] }, { evidence }).then(
        () => expect,
        () => '',
      );
    return (await meet('allow')) + (await meet('deny'));
  };
  const [step] = (await witness({ policy, probe_plan: [read] })).steps;
  const [{ outcome }] = predict(policy, [read]);
  expect(step.sandbox_check.outcome).toBe(outcome);
  expect(await meets('prediction')).toBe(await meets('kernel'));
  return {
    outcome,
    step: step.reason ?? step.verdict,
    meets: await meets('kernel'),
    dead: lint(policy).some(({ code }) => code === 'dead-path'),
  };
}

const ALLOWED = { outcome: 'allow', step: 'allowed', meets: 'allow', dead: false };
const DENIED = { outcome: 'deny', step: 'denied', meets: 'deny', dead: false };
const dead = (outcome) => ({ outcome, step: 'dead_rule', meets: '', dead: true });

const FILTERS = [
  (root) => `(subpath "${root}")`,
  (root) => `(literal "${root}/f")`,
  (root) => `(prefix "${root}/")`,
  (root) => `(regex #"^${root}/[a-z]$")`,
  (root) => `(regex #"^(/nowhere|${root})/f")`,
  (root) => `(regex #"(^/nowhere|^${root}/)")`,
];

test('a rule beneath a fixture is alive in every channel', async () => {
  const { root } = tree({ f: '' });
  for (const filter of FILTERS) {
    expect(await ask(`(deny default) (allow file-read* ${filter(root)})`, `${root}/f`)).toEqual(ALLOWED);
    expect(await ask(`(allow default) (deny file-read* ${filter(root)})`, `${root}/f`)).toEqual(DENIED);
  }
});

test('any other rule on /tmp is dead, and a step that hangs on it meets nothing', async () => {
  const root = plainDirectory();
  for (const filter of FILTERS) {
    expect(await ask(`(deny default) (allow file-read* ${filter(root)})`, `${root}/f`)).toEqual(dead('deny'));
    expect(await ask(`(allow default) (deny file-read* ${filter(root)})`, `${root}/f`)).toEqual(
      dead('allow'),
    );
  }
  const excepted = `(allow default) (deny file-read-data (require-not (subpath "${root}")))`;
  expect(await ask(excepted, `${root}/f`)).toEqual(dead('deny'));
});

test('a rule on /tmp itself is dead for a fixture too', async () => {
  const { root } = tree({ f: '' });
  const top = `/${root.split('/')[1]}`;
  expect(await ask(`(allow default) (deny file-read* (subpath "${top}"))`, `${root}/f`)).toMatchObject({
    step: 'dead_rule',
    meets: '',
  });
});

test('a dead rule that changes nothing leaves the step alone', async () => {
  const root = plainDirectory();
  const both = `(allow default) (deny file-read* (subpath "${root}") (subpath "/private${root}"))`;
  expect(await ask(both, `${root}/f`)).toEqual(DENIED);
  expect(await ask(`(allow default) (deny file-read* (subpath "/private${root}"))`, `${root}/f`)).toEqual(
    DENIED,
  );
  expect(await ask(`(allow default) (deny file-read* (subpath "${root}/other"))`, `${root}/f`)).toEqual({
    ...ALLOWED,
    dead: true,
  });
});

test('the link /tmp needs its metadata under both kinds of evidence', async () => {
  const root = plainDirectory();
  const rules = `(deny default) (allow file-read* (subpath "/private${root}"))`;
  expect(await ask(rules, `${root}/f`)).toEqual({ ...DENIED, step: 'not_enforceable' });
  expect(await ask(rules, `/private${root}/f`)).toEqual(ALLOWED);
  expect(await ask(`${rules} (allow file-read-metadata (subpath "/tmp"))`, `${root}/f`)).toEqual(ALLOWED);
});

test('a rule is alive beneath a working directory that lies deeper than /tmp, for as long as it is one', async () => {
  const root = plainDirectory();
  const cwd = vi.spyOn(process, 'cwd');
  onTestFinished(() => cwd.mockRestore());
  for (const filter of FILTERS) {
    const rules = `(deny default) (allow file-read* ${filter(root)})`;
    cwd.mockReturnValue(root);
    expect(await ask(rules, `${root}/f`)).toEqual(ALLOWED);
    cwd.mockReturnValue('/tmp');
    expect(await ask(rules, `${root}/f`)).toEqual(dead('deny'));
  }
});
