import { fixture, listen, type PolicyInput, probe } from 'policywitness';
import 'policywitness/vitest';
import { afterAll, expect, test } from 'vitest';

const home = fixture({
  '.ssh/id_ed25519': 'not a real key',
  'work/src/main.c': 'int main(void) {}',
  'work/.git/hooks/pre-commit': '#!/bin/sh',
});
afterAll(() => home.remove());

const policy: PolicyInput = { format: 'sbpl', file: 'agent.sb', params: { WORK: home.path('work') } };

test('the agent can edit the project', async () => {
  await expect(policy).toAllow([
    probe.read(home.path('work/src/main.c')),
    probe.write(home.path('work/src/main.c')),
    probe.create(home.path('work/src/new.c')),
  ]);
});

test('it cannot read keys, or reach the network', async () => {
  await using server = await listen();
  await expect(policy).toDeny([probe.read(home.path('.ssh/id_ed25519')), probe.connect(server)]);
});

test('it cannot change or remove a Git hook', async () => {
  const hook = home.path('work/.git/hooks/pre-commit');
  // An unlink would really remove the file, so it runs only beneath a directory listed in `mutable`.
  await expect(policy).toDeny([probe.write(hook), probe.unlink(hook)], { mutable: [home.root] });
});

test('on a Mac it could not reach the keychain, which any host can predict', async () => {
  await expect(policy).toDeny(probe.machLookup('com.apple.SecurityServer'), { evidence: 'prediction' });
});

test('a misspelt path does not pass for a denial', async () => {
  const assertion = expect(policy).toDeny(probe.read(home.path('.ssh/id_ed2559')));
  await expect(assertion).rejects.toThrow('inconclusive (control_failed)');
});

test('the matchers are typed', async () => {
  // @ts-expect-error A path is not a probe.
  await expect(expect(policy).toDeny('/etc/passwd')).rejects.toThrow('is not a probe');
});
