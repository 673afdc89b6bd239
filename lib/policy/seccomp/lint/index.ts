import { shorten } from '../../../support/issues.js';
import { nearest } from '../../../support/suggest.js';
import type { LintFinding } from '../../policy.js';
import { sameEffect } from '../actions.js';
import { type CallRule, listOutranking } from '../call-rules.js';
import { describeCondition, OPERATORS } from '../conditions.js';
import type { SeccompFilter } from '../filter.js';
import type { ProfileEntry } from '../profile.js';
import { cite } from '../rulings.js';
import { syscallNamesAnywhere } from '../syscalls.js';
import { lintFallbacks } from './fallbacks.js';
import { lintHighBits } from './high-bits.js';
import { findMiscompiled, findRivals, listOverridden } from './pairs.js';
import { lintSiblings } from './siblings.js';

/** Each suggestion compares hundreds of names. */
const MAX_UNKNOWN_NAMES = 100;

export function lintFilter(filter: SeccompFilter): LintFinding[] {
  return [
    ...lintDroppedRules(filter),
    ...filter.listNames().flatMap((name) => lintAmbiguous(filter, name)),
    ...filter.profile.entries.flatMap(lintRepeatedArgument),
    ...lintFallbacks(filter),
    ...filter.listNames().flatMap((name) => lintHighBits(filter, name)),
    ...lintSiblings(filter),
  ];
}

/** The rules that are written and never reach the kernel. */
export function lintDroppedRules(filter: SeccompFilter): LintFinding[] {
  return [...lintUnknownNames(filter), ...filter.listNames().flatMap((name) => lintShadowed(filter, name))];
}

function lintUnknownNames({ entries }: SeccompFilter): LintFinding[] {
  const known = syscallNamesAnywhere();
  return [...entries]
    .flatMap((entry) => entry.names.filter((name) => !known.has(name)).map((name) => ({ entry, name })))
    .slice(0, MAX_UNKNOWN_NAMES)
    .map(({ entry, name }) => {
      const near = nearest(name, known);
      return {
        code: 'unknown-syscall',
        severity: 'warning',
        message: `no architecture has a system call ${shorten(JSON.stringify(name))}, so the runtime skips it`,
        rule: entry.ruleAtName(name),
        fix: near
          ? `write ${near}`
          : 'use the name of the system call, which may not be that of its C function',
      };
    });
}

function lintShadowed(filter: SeccompFilter, name: string): LintFinding[] {
  const { added, kept, skipped } = filter.findRules(name);
  const whole = kept[0]?.conditions.length === 0 ? kept[0] : undefined;
  const findings = new Map<ProfileEntry, LintFinding>();
  const report = (
    { entry }: CallRule,
    severity: LintFinding['severity'],
    message: string,
    fix: string,
  ): void => {
    findings.set(entry, { code: 'shadowed-rule', severity, message, rule: entry.rule(name), fix });
  };
  for (const clause of added.length > kept.length ? added : []) {
    const winner = whole ?? listOutranking(clause, added)[0];
    if (!winner || winner.entry === clause.entry) continue;
    // Naming a call twice is harmless, and profiles lift a condition for a capability by adding an entry.
    const widened = winner.entry.includes.caps.length > 0 || clause.conditions.length === 0;
    const same = sameEffect(winner.entry.action, clause.entry.action);
    if (same && widened) continue;
    const effect = same ? 'its conditions restrict nothing' : 'it never applies';
    report(
      clause,
      same ? 'warning' : 'error',
      `${cite(winner.entry.rule(name))} wins over this entry, so for ${name} ${effect}`,
      `remove ${name} from one of the two entries, or give them conditions that exclude each other`,
    );
  }
  // Repeating the default for a whole call takes nothing from an entry that makes an exception to it.
  const meant = skipped.filter(({ conditions }) => conditions.length > 0 || whole);
  for (const [clause, winner] of listOverridden(meant, kept)) {
    report(
      clause,
      'error',
      `runc skips an entry whose action is the default, so ${cite(winner.entry.rule(name))} decides instead`,
      'narrow the other entry so that it leaves these calls to the default',
    );
  }
  return [...findings.values()];
}

function lintAmbiguous(filter: SeccompFilter, name: string): LintFinding[] {
  const { added, kept } = filter.findRules(name);
  const miscompiled = kept[0]?.conditions.length ? findMiscompiled(added) : undefined;
  const pair = miscompiled ?? findRivals(kept);
  if (!pair) return [];
  const other = cite(pair[0].entry.rule(name));
  const finding = { code: 'ambiguous-rule', severity: 'warning', rule: pair[1].entry.rule(name) } as const;
  return [
    miscompiled
      ? {
          ...finding,
          message: `libseccomp may merge this entry and ${other} into a filter that follows neither`,
          fix: `test the argument that they share with SCMP_CMP_EQ or SCMP_CMP_MASKED_EQ, or keep one entry for ${name}`,
        }
      : {
          ...finding,
          message: `some calls match both this entry and ${other}; libseccomp refuses that or picks one, whatever their order`,
          fix: 'give the two entries conditions that exclude each other',
        },
  ];
}

function lintRepeatedArgument(entry: ProfileEntry): LintFinding[] {
  const [name] = entry.names;
  if (entry.alternatives.length < 2 || name === undefined) return [];
  const conditions = entry.alternatives.flat();
  // Nobody expects one argument to equal two values, so such a list does what its author meant.
  const isList = conditions.every(
    ({ index, op }) => op === OPERATORS.SCMP_CMP_EQ && index === conditions[0]?.index,
  );
  const tests = shorten(conditions.map(describeCondition).join(', '), 200);
  return [
    {
      code: 'repeated-argument',
      severity: isList ? 'warning' : 'error',
      message: `an argument is tested twice, so runc makes a rule of each condition and any one is enough: ${tests}`,
      rule: entry.rule(name),
      fix: 'test each argument once in an entry: write an entry for each value, or use SCMP_CMP_MASKED_EQ for a range',
    },
  ];
}
