import fc from 'fast-check';
import { ALLOW, arg, ERRNO } from './profiles.js';

/** Harmless even if carried out, and on both sides of the ENOSYS bound that any one of them sets. */
export const CALLS = ['getpid', 'getppid', 'getuid', 'gettid'];

const bound = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom(0n, 1n, 2n, 5n, 0xffff_ffffn) },
  { weight: 1, arbitrary: fc.constantFrom(1n << 32n, (1n << 32n) + 2n, (2n << 32n) + 1n, 2n ** 64n - 1n) },
);

const action = fc.constantFrom(
  { action: ALLOW },
  { action: ERRNO },
  { action: ERRNO, errnoRet: 13 },
  { action: 'SCMP_ACT_LOG' },
  { action: 'SCMP_ACT_KILL' },
  { action: 'SCMP_ACT_KILL_PROCESS' },
  { action: 'SCMP_ACT_TRAP' },
);

export const condition = fc
  .tuple(
    fc.constantFrom(0, 1, 2, 5),
    fc.constantFrom('EQ', 'EQ', 'EQ', 'NE', 'LT', 'LE', 'GE', 'GT', 'MASKED_EQ'),
    bound.map(String),
    bound.map(String),
  )
  .map((parts) => arg(...parts));

export const entry = fc
  .tuple(
    action,
    fc.subarray(CALLS.slice(0, 3), { minLength: 1, maxLength: 2 }),
    fc.oneof(
      { weight: 1, arbitrary: fc.constant([]) },
      { weight: 6, arbitrary: fc.array(condition, { minLength: 1, maxLength: 3 }) },
    ),
  )
  .map(([effect, names, args]) => ({ names, ...effect, args }));

/** Few calls and few values, so that entries overlap often. */
export const profile = fc
  .tuple(action, fc.array(entry, { minLength: 1, maxLength: 5 }))
  .map(([{ action, errnoRet }, syscalls]) => ({
    defaultAction: action,
    defaultErrnoRet: errnoRet,
    syscalls,
  }));

export const call = fc.record({
  name: fc.constantFrom(...CALLS),
  args: fc.array(fc.oneof(bound, fc.constantFrom(3n, 6n)), { minLength: 6, maxLength: 6 }),
});

/** The number of runs of a property, which POLICYWITNESS_RUNS raises for a long form. */
export const runs = (short) => Number(process.env.POLICYWITNESS_RUNS ?? short);
