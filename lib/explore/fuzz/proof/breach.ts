import type { Disk } from '../../../policy/disk.js';
import type { Rule } from '../../../policy/policy.js';
import type { Language } from '../../../policy/sets/index.js';
import type { Access } from '../../../specimen/access.js';
import type { Expectation } from '../../../specimen/types.js';
import type { Via } from '../../../specimen/via.js';
import { describeStep } from '../../format.js';
import { isWellFormed, toStep } from '../../kernel/index.js';
import type { Permissions } from './permissions.js';

/** What every part of a proof works with. */
export interface ProofContext {
  readonly permissions: Permissions;
  readonly disk: Disk;
  /** The resolved paths that the rules name and that exist. */
  readonly rulePaths: ReadonlySet<string>;
  /** Where nothing can be moved to. */
  readonly unreachable: Language;
}

/** Steps that break a requirement, or may. */
export interface Breach {
  readonly steps: readonly Access[];
  /** The covered path that they are about. */
  readonly path: string;
  readonly via?: Via | undefined;
  /** The rule that decides the last step. */
  readonly rule?: Rule | undefined;
  /** Why the models cannot say that it works. Undefined if they do. */
  readonly doubt?: string | undefined;
}

export type Suspect = Pick<Breach, 'steps' | 'path' | 'via'>;

/** Puts steps to the models. All but the last must be allowed, and the last must go against `expect`. */
export function judge(suspect: Suspect, expect: Expectation, { permissions }: ProofContext): Breach {
  const rulings = suspect.steps.map((step) => permissions.decide(step, expect === 'deny'));
  const wanted = (index: number): Expectation =>
    expect === 'allow' && index === rulings.length - 1 ? 'deny' : 'allow';
  const objection = rulings.find(({ outcome }, index) => outcome !== wanted(index));
  if (objection) {
    const doubt =
      objection.outcome === 'unknown'
        ? objection.cause
        : 'the rules decide otherwise for some other name or type of entry';
    return { ...suspect, doubt };
  }
  if (!suspect.steps.every(isWellFormed))
    return { ...suspect, doubt: 'the model says so, and no probe can name that path' };
  const last = rulings.at(-1) as Extract<(typeof rulings)[number], { rule: Rule }>;
  return { ...suspect, rule: last.rule, via: suspect.via ?? last.via };
}

/** The first suspect that works for certain or, failing that, the first of all. */
export function judgeFirst(
  suspects: Iterable<Suspect>,
  expect: Expectation,
  context: ProofContext,
): Breach[] {
  let first: Breach | undefined;
  for (const suspect of suspects) {
    const breach = judge(suspect, expect, context);
    if (!breach.doubt) return [breach];
    first ??= breach;
  }
  return first ? [first] : [];
}

export const describeSteps = (steps: readonly Access[]): string =>
  steps.map((step) => describeStep(toStep(step))).join(', then ');
