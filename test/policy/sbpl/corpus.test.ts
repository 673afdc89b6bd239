import { expect } from 'vitest';
import { loadSbpl } from '../../../lib/policy/sbpl/index.js';
import { hasCorpus, needs } from '../../support/prerequisites.js';
import { ask, corpusProfiles, reads, system } from './helpers.js';

const test = needs({ corpus: hasCorpus });

function loaded(name) {
  const { text, params } = corpusProfiles().find(({ file }) => file === name);
  return loadSbpl({ text }, { params });
}

test('every profile loads and lowers, and has the same edges with CRLF', async () => {
  const profiles = corpusProfiles();
  expect(profiles.length).toBeGreaterThanOrEqual(36);
  for (const { file, text, params } of profiles) {
    const policy = loadSbpl({ text, file }, { params });
    const crlf = loadSbpl({ text: text.replaceAll('\n', '\r\n'), file }, { params });
    const places = (each) => each.edges(system()).map(({ rule, ...edge }) => [edge, rule.line, rule.column]);
    expect((await policy.enforce(system())).lowered).toBe(true);
    expect(places(crlf)).toEqual(places(policy));
  }
});

// Each of these was read against its profile. The labels are model-labelled.
test('lint finds only what is really wrong', () => {
  const findings = corpusProfiles().flatMap(({ file, text, params }) =>
    loadSbpl({ text }, { params })
      .lint(system())
      .map(({ code }) =>
        /^(missing-import|trailing-slash)$/.test(code) ? `${file.split('/')[0]} ${code}` : `${file} ${code}`,
      ),
  );
  expect([...new Set(findings)].sort()).toEqual([
    'astil-forth/sandbox.sb outbound-local-ip',
    'bkircher-seatbelt missing-import',
    'docker-model-runner/python.sb outbound-local-ip',
    'gemini-cli trailing-slash',
    'php-safe/profile.sb dead-path',
  ]);
});

test('the Scheme of php-safe computes each ancestor of the project', () => {
  const policy = loaded('php-safe/profile.sb');
  expect(['/', '/Users', '/Users/alice', '/Users/bob'].map((path) => reads(policy, path))).toEqual([
    'allow',
    'allow',
    'allow',
    'deny',
  ]);
});

test("Chromium's loop reads numbered params", () => {
  const policy = loaded('chromium/network.sb');
  const creates = (path) => ask(policy, 'file-write-create', 'path', path).outcome;
  expect(creates('/Users/alice/Library/Caches/Chromium/x')).toBe('allow');
  expect(creates('/Users/alice/Library/Caches/Other/x')).toBe('deny');
});

test('codex may write to /dev/null, which is a character device', () => {
  const policy = loaded('codex/seatbelt_base_policy.sbpl');
  expect(ask(policy, 'file-write-data', 'path', '/dev/null').outcome).toBe('allow');
});
