import { formatReport } from '../../report/format.js';
import type { Specimen } from '../../request/specimen.js';
import { witness } from '../../run/witness.js';
import { choice, integer, parse } from '../arguments.js';
import { Exit, interruptibly } from '../exit.js';
import { readInput, readJson } from '../input.js';
import { OUTPUT_OPTIONS, printer } from '../output.js';

const OPTIONS = {
  evidence: { type: 'string' },
  'timeout-ms': { type: 'string' },
  ...OUTPUT_OPTIONS,
} as const;

export async function main(args: string[]): Promise<number> {
  const { values, operands } = parse('run', args, OPTIONS, ['the specimen']);
  const print = printer(values);
  const evidence = choice('evidence', values.evidence, ['kernel', 'prediction']);
  const timeoutMs = integer('timeout-ms', values['timeout-ms'], 1);
  const input = await readInput(operands[0]);
  const specimen = readJson(input) as Specimen;
  // One move covers every relative path, those in a Landlock rule and in a launcher's arguments too.
  if (input.directory) process.chdir(input.directory);
  const report = await interruptibly((signal) => witness(specimen, { evidence, timeoutMs, signal }));
  await print(report, (color) => formatReport(report, { color }));
  return report.passed ? Exit.passed : Exit.failed;
}
