import { PolicyError } from '../../policy/errors.js';
import { loadPolicy, type PolicyInput, type SbplPolicy, type SinglePolicy } from '../../policy/formats.js';
import type { Decision, Enforcement, Policy } from '../../policy/policy.js';
import { AUGMENTS } from '../../policy/sbpl/augments.js';
import { BindingError } from '../../policy/sbpl/scheme/origin.js';
import { readSource } from '../../policy/source.js';
import { Stack } from '../../policy/stack.js';
import { absolute } from '../../support/paths.js';

const BLANK: SbplPolicy = { format: 'sbpl', sbpl_source: '(version 1)' };

/**
 * On a Mac, libsandbox decides what compiles, and it may know words that the model does not. This makes a stack
 * in which the profiles that the model refuses go to it as they are.
 *
 * @throws `refusal`, the model's error, if it is not about the language.
 */
export function stackBeyondModel(input: PolicyInput, refusal: PolicyError): Stack {
  const singles = [input].flat();
  const replaced = singles.map((single) => unmodelled(single, refusal));
  const loadable = singles.map((single, index) => (replaced[index] ? BLANK : single));
  const stack = new Stack(Array.isArray(input) ? loadable : (loadable[0] as SinglePolicy));
  return Object.assign(stack, { policies: stack.policies.map((policy, index) => replaced[index] ?? policy) });
}

function unmodelled(input: SinglePolicy, refusal: PolicyError): Policy | undefined {
  try {
    loadPolicy(input);
    return undefined;
  } catch (error) {
    const inText =
      error instanceof PolicyError && error.line !== undefined && !(error instanceof BindingError);
    // Only the model can find the files in `import_paths` for libsandbox.
    if (!inText || input.format !== 'sbpl' || input.import_paths?.length) throw refusal;
    return opaque(input, error);
  }
}

function opaque({ sbpl_source, file, params = {}, augments = [] }: SbplPolicy, error: PolicyError): Policy {
  const own = sbpl_source?.replace(/^\uFEFF/, '') ?? readSource(absolute(file as string)).text;
  const source = [own, ...augments.map((name) => AUGMENTS[name])].join('\n');
  const unknown: Decision = { outcome: 'unknown', cause: `the SBPL model stopped at ${error.message}` };
  const blank = loadPolicy(BLANK);
  const model = { predict: () => unknown, answer: () => unknown };
  const warning = {
    code: 'unmodelled',
    severity: 'warning',
    message: `the SBPL model cannot read this profile, so no rule is named: ${error.reason}`,
    rule: { text: error.text ?? '', file: error.file, line: error.line, column: error.column },
    fix: 'If macOS compiles the profile, report this as a gap in the model.',
  } as const;
  return {
    format: 'sbpl',
    text: source,
    model: () => model,
    chooseBackend: (system) => blank.chooseBackend(system),
    enforce: async (system): Promise<Enforcement> => ({
      ...(await blank.enforce(system)),
      ...model,
      layers: [{ kind: 'seatbelt', source, params }],
      warnings: [warning],
    }),
    lint: () => [warning],
    edges: () => [],
  };
}

/** Gives libsandbox's message the place that its backtrace starts with. */
export function placeCompileError(error: PolicyError, input: PolicyInput): PolicyError {
  const [, origin, line, column] = /^(<input string>|\/.*?):(\d+):(\d+):/m.exec(error.reason) ?? [];
  if (origin === undefined) return error;
  const [only, ...others] = [input].flat();
  const own = only?.format === 'sbpl' && others.length === 0 && only.file ? absolute(only.file) : undefined;
  const file = origin.startsWith('/') ? origin : own;
  return new PolicyError(error.reason.trim(), { file, line: Number(line), column: Number(column) });
}
