import { diff, formatChanges } from '../../explore/index.js';
import { parse } from '../arguments.js';
import { Exit, interruptibly, UsageError } from '../exit.js';
import { EXPLORING_OPTIONS, exploringOptions } from '../exploring.js';
import { printer } from '../output.js';
import { readPolicies } from '../policy-input.js';
import { applySettings } from '../policy-settings.js';

const OPTIONS = {
  'before-abi': { type: 'string' },
  'after-abi': { type: 'string' },
  ...EXPLORING_OPTIONS,
} as const;

export async function main(args: string[]): Promise<number> {
  const { values, operands } = parse('diff', args, OPTIONS, ['the first policy', 'the second policy']);
  const print = printer(values);
  const options = exploringOptions(values);
  const [before, after] = await readPolicies(operands, values);
  applySettings([before.policy].flat(), { abi: values['before-abi'] });
  applySettings([after.policy].flat(), { abi: values['after-abi'] });
  process.chdir(after.directory);
  const result = await interruptibly((signal) => diff(before.policy, after.policy, { ...options, signal }));
  await print(result, (color) => formatChanges(result, { color }));
  if (result.changes.some((change) => change.after === 'allow' && !change.doubt)) return Exit.failed;
  if (result.timedOut) throw new UsageError('the comparison did not finish; raise --timeout-ms');
  // Exit 0 says that nothing is newly allowed, which a doubt leaves open.
  return result.passed ? Exit.passed : Exit.unusable;
}
