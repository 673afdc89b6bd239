import { type FuzzOptions, formatFindings, fuzz, type Shard } from '../../explore/index.js';
import { integer, parse } from '../arguments.js';
import { Exit, interruptibly, UsageError } from '../exit.js';
import { EXPLORING_OPTIONS, exploringOptions, parseRequirement, toGlob } from '../exploring.js';
import { printer } from '../output.js';
import { readPolicies } from '../policy-input.js';

const OPTIONS = {
  'must-deny': { type: 'string', multiple: true },
  'must-allow': { type: 'string', multiple: true },
  exclude: { type: 'string', multiple: true },
  seed: { type: 'string' },
  runs: { type: 'string' },
  shard: { type: 'string' },
  ...EXPLORING_OPTIONS,
} as const;

export async function main(args: string[]): Promise<number> {
  const { values, operands } = parse('fuzz', args, OPTIONS, ['the policy']);
  const print = printer(values);
  const options: FuzzOptions = {
    ...exploringOptions(values),
    mustDeny: values['must-deny']?.map((text) => parseRequirement('must-deny', text)),
    mustAllow: values['must-allow']?.map((text) => parseRequirement('must-allow', text)),
    exclude: values.exclude?.map((text) => toGlob('exclude', text)),
    seed: integer('seed', values.seed, Number.NEGATIVE_INFINITY),
    runs: integer('runs', values.runs, 1),
    shard: values.shard === undefined ? undefined : parseShard(values.shard),
  };
  const [{ policy, directory }] = await readPolicies(operands, values);
  process.chdir(directory);
  const result = await interruptibly((signal) => fuzz(policy, { ...options, signal }));
  await print(result, (color) => formatFindings(result, { color }));
  return result.passed ? Exit.passed : Exit.failed;
}

function parseShard(text: string): Shard {
  const match = /^(\d+)\/(\d+)$/.exec(text);
  if (!match) throw new UsageError(`--shard takes INDEX/COUNT, such as 1/4, not ${JSON.stringify(text)}`);
  return { index: Number(match[1]), count: Number(match[2]) };
}
