import 'policywitness/jest';
import 'policywitness/vitest';
import { expect as jestExpect } from '@jest/globals';
import { type PolicyInput, probe, witness } from 'policywitness';
import { fuzz } from 'policywitness/fuzz';
import { expect as vitestExpect } from 'vitest';

export async function use(policy: PolicyInput): Promise<boolean> {
  await jestExpect(policy).toDeny(probe.read('/secret'));
  await vitestExpect(policy).toAllow([probe.list('/')]);
  // @ts-expect-error A path is not a probe.
  await jestExpect(policy).toDeny('/secret');
  // @ts-expect-error A path is not a probe.
  await vitestExpect(policy).toDeny('/secret');
  // @ts-expect-error The plan is missing.
  await witness({ policy });
  // @ts-expect-error The roots are a list.
  await fuzz(policy, { roots: 1 });
  return (await witness({ policy, probe_plan: [] })).passed;
}
