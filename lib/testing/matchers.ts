import type { PolicyInput } from '../policy/formats.js';
import type { Report } from '../report/types.js';
import type { Specimen } from '../request/specimen.js';
import type { Sandbox } from '../run/sandbox.js';
import { witness } from '../run/witness.js';
import type { Expectation, Step, WitnessOptions } from '../specimen/types.js';
import { RequestError } from '../support/request-error.js';
import { suggestOrList } from '../support/suggest.js';
import { explainFailure } from './failure/explain.js';

/** The options of `toAllow` and `toDeny`: those of `witness`, and a specimen's `mutable` and `runner`. */
export interface MatcherOptions extends WitnessOptions, Pick<Specimen, 'mutable' | 'runner'> {}

/** The matchers that `policywitness/vitest` and `policywitness/jest` add to `expect(policy)` and `expect(sandbox)`. */
export interface PolicyMatchers {
  /**
   * Passes if every probe is allowed; under `.not`, if every probe is denied or masked.
   * A bypassed or inconclusive step or a failed run fails either way. Await it.
   */
  toAllow(probes: Step | readonly Step[], options?: MatcherOptions): Promise<void>;
  /**
   * Passes if every probe is denied or masked; under `.not`, if every probe is allowed.
   * A bypassed or inconclusive step or a failed run fails either way. Await it.
   */
  toDeny(probes: Step | readonly Step[], options?: MatcherOptions): Promise<void>;
}

interface Context {
  readonly isNot?: boolean | undefined;
  readonly promise?: string | undefined;
}

interface Result {
  readonly pass: boolean;
  message(): string;
}

type Matcher<State> = (this: State, policy: unknown, ...args: unknown[]) => Promise<Result>;

/** Tells the test runner that an assertion has begun, and gives the function to call when it is over. */
export type Watch<State> = (state: State) => (() => void) | undefined;

export const NOT_AWAITED =
  'The test ended while toAllow or toDeny was still running. Write `await expect(policy).toDeny(...)`.';

const OPTIONS: readonly (keyof MatcherOptions)[] = [
  'mutable',
  'runner',
  'timeoutMs',
  'signal',
  'evidence',
  'denialLog',
  'routes',
];

/** An asymmetric matcher reads `pass` off the promise, and `expect.not` would take `undefined` for a match. */
const NOT_ASYMMETRIC: PropertyDescriptor = {
  get() {
    throw new TypeError('toAllow and toDeny are asynchronous, so they cannot be used as asymmetric matchers');
  },
};

/** The argument of `expect.extend`, which has the same shape in Vitest and Jest. */
export function createMatchers<State extends Context>(
  watch: Watch<State>,
): Record<keyof PolicyMatchers, Matcher<State>> {
  const matcher = (name: keyof PolicyMatchers): Matcher<State> =>
    function (policy, ...args) {
      return Object.defineProperty(match(name, this, policy, args, watch(this)), 'pass', NOT_ASYMMETRIC);
    };
  return { toAllow: matcher('toAllow'), toDeny: matcher('toDeny') };
}

async function match(
  name: keyof PolicyMatchers,
  { isNot = false, promise }: Context,
  received: unknown,
  args: readonly unknown[],
  done: (() => void) | undefined,
): Promise<Result> {
  const sandbox = isSandbox(received) ? received : undefined;
  const subject = `expect(${sandbox ? 'sandbox' : 'policy'})`;
  const call = `${subject}${promise ? `.${promise}` : ''}${isNot ? '.not' : ''}.${name}(probes)`;
  try {
    // `.not` asks for the opposite verdict on every probe. Inverting the result would pass on a failed run.
    const wanted = (name === 'toAllow') !== isNot ? 'allow' : 'deny';
    const options = checkOptions(args);
    const policy = sandbox?.policy ?? checkPolicy(received);
    const plan = makePlan(args[0], wanted);
    const report = await (sandbox ? runInSandbox(sandbox, plan, options) : runAlone(policy, plan, options));
    return { pass: report.passed !== isNot, message: () => `${call}: ${explainFailure(report, policy)}` };
  } catch (error) {
    throw error instanceof RequestError ? new TypeError(`${call}: ${error.message}`) : error;
  } finally {
    done?.();
  }
}

function runAlone(
  policy: PolicyInput,
  plan: Step[],
  { mutable, runner, ...options }: MatcherOptions,
): Promise<Report> {
  return witness({ policy, probe_plan: plan, mutable, runner }, options);
}

function runInSandbox(sandbox: Sandbox, plan: Step[], options: MatcherOptions): Promise<Report> {
  const { timeoutMs, signal, routes, evidence = 'kernel' } = options;
  const fixed = (['mutable', 'runner', 'denialLog'] as const).find((key) => options[key] !== undefined);
  if (fixed) throw new RequestError(['options', fixed], 'cannot be set for a sandbox that is open already');
  if (evidence !== 'kernel')
    throw new RequestError(
      ['options', 'evidence'],
      'an open sandbox tries its probes; for a prediction, pass its policy',
    );
  return sandbox.run(plan, { timeoutMs, signal, routes });
}

/** By its tag, since the sandbox may come from the other module system's copy of this library. */
function isSandbox(received: unknown): received is Sandbox {
  return isObject(received) && Reflect.get(received, Symbol.toStringTag) === 'Sandbox';
}

function checkPolicy(received: unknown): PolicyInput {
  if (isObject(received) && 'then' in received) {
    throw new RequestError(['policy'], 'is a promise; await it, or use .resolves');
  }
  if (isObject(received) && 'probe_plan' in received) {
    throw new RequestError(['policy'], 'is a whole specimen; pass its policy, or use assertPolicy');
  }
  return received as PolicyInput;
}

function makePlan(probes: unknown, wanted: Expectation): Step[] {
  const list: readonly unknown[] = Array.isArray(probes) ? probes : [probes];
  if (list.length === 0) throw new RequestError(['probes'], 'the list is empty, so nothing would be tested');
  return Array.from(list, (step, index) => {
    if (!isObject(step) || !('attempt' in step)) {
      throw new RequestError(
        ['probes', index],
        'is not a probe; build one with probe.read(path) or the like',
      );
    }
    if ('expect' in step && step.expect !== undefined && step.expect !== wanted) {
      const reason = `is ${JSON.stringify(step.expect)}, but this assertion expects "${wanted}"`;
      throw new RequestError(['probes', index, 'expect'], reason);
    }
    return Object.assign({}, step as Step, { expect: wanted });
  });
}

function checkOptions(args: readonly unknown[]): MatcherOptions {
  const [, options = {}] = args;
  if (args.length > 2 || (isObject(options) && 'attempt' in options)) {
    throw new RequestError(['probes'], 'several probes must be given as one array');
  }
  if (!isObject(options)) throw new RequestError(['options'], 'must be an object');
  for (const key in options) {
    if ((OPTIONS as readonly string[]).includes(key)) continue;
    throw new RequestError(['options', key], `unknown option${suggestOrList(key, OPTIONS)}`);
  }
  return options;
}

function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
