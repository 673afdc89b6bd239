import type { LintFinding } from '../../policy.js';
import { allows, stops } from '../actions.js';
import { ANY, CallArguments, LOW_HALF, listResults, MAX_ARGUMENT } from '../arguments.js';
import { ZEROS } from '../conditions.js';
import { decideCall } from '../decide.js';
import type { SeccompFilter } from '../filter.js';
import { listIntArguments } from '../signatures.js';

const WITHOUT_HIGH_HALF = { mask: MAX_ARGUMENT ^ LOW_HALF, equals: 0n };

/** A refused call that passes once a bit is set which the filter compares and the kernel ignores. */
export function lintHighBits(filter: SeccompFilter, name: string): LintFinding[] {
  const { kept } = filter.findRules(name);
  const tested = listIntArguments(name).filter((index) =>
    kept.some(({ conditions }) => conditions.some((condition) => condition.index === index)),
  );
  if (tested.length === 0) return [];
  const ordinary = ZEROS.map((_, index) => (tested.includes(index) ? WITHOUT_HIGH_HALF : ANY));
  const results = listResults([], (input) =>
    input.diagrams.combine(
      decideCall(filter, name, filter.arch, new CallArguments(input.diagrams, ordinary)),
      decideCall(filter, name, filter.arch, input),
      (plain, altered) =>
        plain.every(({ action }) => stops(action)) && altered.every(({ action }) => allows(action))
          ? { refusing: plain[0], allowing: altered[0] }
          : undefined,
    ),
  );
  for (const [rulings, args] of results ?? []) {
    if (!rulings) continue;
    const index = tested.find((at) => (args[at] as bigint) > LOW_HALF) as number;
    const value = args[index] as bigint;
    const written =
      rulings.refusing.action === filter.profile.defaultAction ? rulings.allowing : rulings.refusing;
    return [
      {
        code: 'high-bits',
        severity: 'warning',
        message: `the kernel reads only the low 32 bits of arg${index} of ${name}, and the filter compares all 64, so 0x${value.toString(16)} passes and acts as the refused 0x${(value & LOW_HALF).toString(16)}`,
        rule: written.rule(),
        fix: `test arg${index} with SCMP_CMP_MASKED_EQ and the mask ${LOW_HALF}, or allow only the values that are needed, each with SCMP_CMP_EQ`,
      },
    ];
  }
  return [];
}
