import { PolicyError } from '../../policy/errors.js';
import type { Model } from '../../policy/policy.js';
import type { StackModel } from '../../policy/stack.js';
import { toSandboxCheck } from '../../report/check.js';
import { loadStack, predictOne } from '../../run/predict.js';
import { currentSystem } from '../../run/system.js';
import { currentDirectory } from '../../support/paths.js';
import { RequestError } from '../../support/request-error.js';
import { parse } from '../arguments.js';
import { Exit, UsageError } from '../exit.js';
import { decode, readJson } from '../input.js';
import { readLines } from '../lines.js';
import { write } from '../output.js';
import { POLICY_OPTIONS, readPolicies } from '../policy-input.js';

// The answers are always JSON, but a script may say so, as it does to the other commands.
const OPTIONS = { json: { type: 'boolean' }, ...POLICY_OPTIONS } as const;

export async function main(args: string[]): Promise<number> {
  const { values, operands } = parse('predict', args, OPTIONS, ['the policy']);
  if (operands[0] === '-') throw new UsageError('the queries come from standard input, so the policy cannot');
  const [{ policy, directory }] = await readPolicies(operands, values);
  const stack = loadStack(policy);
  const here = currentDirectory() ?? '.';
  let number = 0;
  for await (const lines of readLines(process.stdin)) {
    // The disk may have changed while this waited. The policy's paths start from its directory, a query's from here.
    process.chdir(directory);
    const model = stack.model(currentSystem());
    process.chdir(here);
    if (!(await write(lines.map((line) => answer(model, line, ++number)).join('')))) break;
  }
  return Exit.passed;
}

function answer(model: StackModel<Model>, line: Uint8Array, number: number): string {
  let id: unknown;
  let record: object;
  try {
    const text = decode(line);
    if (text.trim() === '') return '';
    const query = readJson({ name: 'query', text });
    const { step_id, ...rest } = Object(query) as { step_id?: unknown };
    id = step_id;
    record = predictOne(model, id === undefined ? query : rest);
  } catch (error) {
    record = {
      ...toSandboxCheck(undefined, undefined),
      outcome: 'error',
      error: `line ${number}: ${describeError(error)}`,
    };
  }
  return `${JSON.stringify({ step_id: id, ...record })}\n`;
}

function describeError(error: unknown): string {
  if (error instanceof PolicyError) return `${error.reason}, at column ${error.column}`;
  return error instanceof RequestError && error.path.length === 0 ? error.reason : (error as Error).message;
}
