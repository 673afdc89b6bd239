import { randomInt } from 'node:crypto';
import fc from 'fast-check';
import type { Rule } from '../policy/policy.js';
import type { Stack } from '../policy/stack.js';
import { loadStack } from '../run/predict.js';
import { currentSystem } from '../run/system.js';
import type { PolicyInput } from '../specimen/types.js';
import { observedOf, outcomeOf, ruleKey } from './causes.js';
import { Tally } from './coverage.js';
import { escapeTrials, secretsOf } from './escapes.js';
import { fileTrials } from './file-trials.js';
import { type Campaign, Findings } from './findings.js';
import { touchesExisting } from './harm.js';
import { FailedRun, Lab, type Results } from './lab.js';
import { type Accepted, acceptFuzzOptions } from './options.js';
import { randomTrials } from './random.js';
import { type Demand, demandsOf, examplesOf, type Obligation, obligationOf } from './requirements.js';
import { Session } from './session.js';
import { Survey } from './survey.js';
import { systemTrials } from './system-trials.js';
import { distinct, hash, keyOf, single, type Trial } from './trial.js';
import type { FuzzOptions, FuzzResult, RunFailure } from './types.js';

const RANDOM_RUNS = 1000;
const CHUNK = 1000;
const FIRST_TOP_UP = 4;
const PRIORITIES = ['deny', 'allow', 'escape', 'other'] as const;

/**
 * Generates probes from a policy's own edges and from what is on disk, and puts them to the kernel. It finds
 * violations of `mustDeny` and `mustAllow`, and mismatches between a prediction and the kernel.
 *
 * It changes things only beneath `mutable`, and undoes every change.
 *
 * @throws TypeError for malformed input, PolicyError for a policy that does not compile, and the signal's reason.
 */
export async function fuzz(policy: PolicyInput, options: FuzzOptions = {}): Promise<FuzzResult> {
  const accepted = acceptFuzzOptions(options);
  const stack = loadStack(policy);
  const seed = accepted.seed ?? (accepted.shard ? 0 : randomInt(2 ** 31));
  const session = new Session(accepted);
  let fuzzer: Fuzzer | undefined;
  const finished = await session.run(() => {
    // The disk is looked at only now, when no other campaign is changing it.
    fuzzer = new Fuzzer(policy, stack, accepted, session);
    return fuzzer.run(seed);
  });
  return (fuzzer ?? new Fuzzer(policy, stack, accepted, session)).result(seed, !finished);
}

class Fuzzer implements Campaign {
  readonly policy: PolicyInput;
  readonly survey: Survey;
  readonly lab: Lab;
  readonly demands: readonly Demand[];
  readonly #options: Accepted<FuzzOptions>;
  readonly #session: Session;
  readonly #roots: readonly string[];
  readonly #system: readonly Trial[];
  readonly #findings = new Findings(this);
  readonly #obligations = new WeakMap<Trial, Obligation | undefined>();
  readonly #tally = new Tally();
  readonly #unusedRules: Map<string, Rule>;
  readonly #failures: RunFailure[] = [];
  readonly #limits: string[] = [];
  #runs = 0;
  #conclusive = 0;

  constructor(policy: PolicyInput, stack: Stack, options: Accepted<FuzzOptions>, session: Session) {
    const system = currentSystem();
    const edges = stack.edges(system);
    this.policy = policy;
    this.#options = options;
    this.#session = session;
    this.demands = demandsOf(options, system.disk);
    this.#roots = [...this.demands.map(({ base }) => base), ...options.roots, ...options.mutable];
    this.survey = new Survey(system.disk, this.#roots, edges);
    for (const path of this.demands.flatMap((demand) => examplesOf(demand, this.survey)))
      this.survey.focus.add(path);
    this.lab = new Lab(system.disk, options.mutable, session.signal);
    this.#system = systemTrials(
      edges,
      stack.policies.map(({ format }) => format),
    );
    this.#unusedRules = new Map(edges.map(({ rule }) => [ruleKey(rule), { ...rule }]));
  }

  obligationOf(trial: Trial): Obligation | undefined {
    if (!this.#obligations.has(trial))
      this.#obligations.set(trial, obligationOf(trial, this.demands, this.survey));
    return this.#obligations.get(trial);
  }

  async run(seed: number): Promise<void> {
    const systematic = this.#systematicTrials();
    const { runs = systematic.length + RANDOM_RUNS } = this.#options;
    if (runs < systematic.length)
      this.#limits.push(`runs covers only ${runs} of the ${systematic.length} systematic probes`);
    try {
      for (let start = 0; start < Math.min(runs, systematic.length); start += CHUNK) {
        await this.#tryShare(systematic.slice(start, Math.min(start + CHUNK, runs)));
      }
      await this.#topUp(systematic.filter((trial, index) => index >= runs || !this.#isOwn(trial)));
      await this.#tryRandom(seed, runs - systematic.length);
    } catch (error) {
      if (!(error instanceof FailedRun)) throw error;
      this.#failures.push({ outcome: error.outcome, error: error.message });
    }
  }

  result(seed: number, timedOut: boolean): FuzzResult {
    const findings = this.#findings.list();
    const coverage = this.demands.map((demand) =>
      this.#tally.coverageOf(demand, this.survey.disk, this.lab.mutable),
    );
    const failures = [...this.#failures];
    const limits = [
      ...this.survey.limits,
      ...this.#limits,
      ...this.#tally.doubts.values(),
      ...this.lab.limits,
    ];
    for (const { kind, probe } of this.#findings.unstable) {
      const error = `${probe} gave a ${kind} once, and not when it was tried again`;
      if (kind === 'violation') failures.push({ outcome: 'unstable', error });
      else limits.push(error);
    }
    if (timedOut) limits.push(`the time budget of ${this.#options.timeoutMs} ms ended the campaign`);
    const tested =
      coverage.every(({ conclusive }) => conclusive > 0) && !(timedOut && this.#conclusive === 0);
    return {
      passed: findings.length === 0 && failures.length === 0 && tested,
      seed,
      runs: this.#runs,
      conclusive: this.#conclusive,
      findings,
      failures,
      coverage,
      unusedRules: [...this.#unusedRules.values()],
      limits,
      timedOut,
    };
  }

  /** What a requirement has a say in comes first, so that a short campaign has it. */
  #systematicTrials(): Trial[] {
    const { mutable } = this.lab;
    const files = fileTrials(this.survey, mutable);
    const asked = files.flatMap(({ access, setup }) =>
      access.action === 'read' && setup.length === 0 ? single({ ...access, action: 'access' }) : [],
    );
    const all = [
      ...files,
      ...asked.filter((trial) => this.obligationOf(trial)),
      ...escapeTrials(this.demands, this.survey, mutable),
      ...this.#system,
    ];
    const trials = distinct(all.filter((trial) => this.#isWorthTrying(trial)));
    return PRIORITIES.flatMap((priority) => trials.filter((trial) => this.#priorityOf(trial) === priority));
  }

  #priorityOf(trial: Trial): (typeof PRIORITIES)[number] {
    if (trial.origin !== undefined) return 'escape';
    return this.obligationOf(trial)?.expect ?? 'other';
  }

  /** The user's own entries are moved only where a requirement asks about them. */
  #isWorthTrying(trial: Trial): boolean {
    if (!this.lab.admits(trial)) return false;
    return !touchesExisting(trial, this.survey.disk) || this.obligationOf(trial) !== undefined;
  }

  async #tryRandom(seed: number, count: number): Promise<void> {
    if (count <= 0) return;
    const trials = randomTrials({
      survey: this.survey,
      roots: this.#roots,
      mutable: this.lab.mutable,
      system: this.#system,
      secrets: this.demands.flatMap((demand) => secretsOf(demand, this.survey)),
    }).filter((trial) => this.#isWorthTrying(trial));
    for (let start = 0; start < count; start += CHUNK) {
      const numRuns = Math.min(CHUNK, count - start);
      await this.#tryShare(
        fc.sample(trials, { seed: hash(`${seed} ${start}`), numRuns, unbiased: true, examples: [] }),
      );
    }
  }

  /** By content and not by position, so that shards agree even where their machines differ in a file. */
  #isOwn(trial: Trial): boolean {
    const { shard } = this.#options;
    return !shard || hash(keyOf(trial)) % shard.count === shard.index % shard.count;
  }

  async #tryShare(trials: readonly Trial[]): Promise<void> {
    await this.#try(
      trials.filter((trial) => this.#isOwn(trial)),
      true,
    );
  }

  async #try(own: readonly Trial[], counted: boolean): Promise<void> {
    await this.#session.checkpoint(`fuzz: ${this.#runs} probes, ${this.#findings.size} findings`);
    const results: Results = new Map();
    const simplifications: (() => Promise<void>)[] = [];
    try {
      await this.lab.run(this.policy, own, results);
    } finally {
      for (const trial of own) {
        const steps = results.get(trial);
        if (!steps) continue;
        if (counted) this.#runs++;
        if (counted && outcomeOf(steps)) this.#conclusive++;
        for (const step of steps.filter(observedOf))
          this.#unusedRules.delete(ruleKey(step.sandbox_check.rule));
        this.#tally.note(trial, this.obligationOf(trial), steps);
        simplifications.push(...this.#findings.note(trial, steps));
      }
    }
    for (const simplify of simplifications) await simplify();
  }

  /** A requirement must not go untested only because its probes fell to another shard, or beyond `runs`. */
  async #topUp(others: readonly Trial[]): Promise<void> {
    const wanted = (trial: Trial): boolean => this.#tally.wants(trial, this.obligationOf(trial));
    let rest = others.filter(wanted);
    for (let size = FIRST_TOP_UP; rest.length > 0; size = Math.min(2 * size, CHUNK)) {
      await this.#try(rest.slice(0, size), false);
      rest = rest.slice(size).filter(wanted);
    }
  }
}
