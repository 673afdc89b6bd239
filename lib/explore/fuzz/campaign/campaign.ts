import fc from 'fast-check';
import type { Edge, Rule } from '../../../policy/policy.js';
import type { Language } from '../../../policy/sets/index.js';
import type { Stack } from '../../../policy/stack.js';
import { describeProbe } from '../../../report/format.js';
import type { StepReport } from '../../../report/types.js';
import { listFirst } from '../../../support/issues.js';
import type { Budget } from '../../budget.js';
import { isHarmless } from '../../kernel/harm.js';
import { type Prober, readOutcome, ruleKey, type Trial } from '../../kernel/index.js';
import { listAccesses, readVerdict } from '../../kernel/trial.js';
import { type Findings, mismatchKey } from '../findings.js';
import type { FuzzOptions } from '../types.js';
import { listFileTrials } from './file-trials.js';
import { drawTrials } from './random.js';
import { hashText, trialKey } from './shards.js';
import { shrink } from './shrink.js';
import { Survey } from './survey.js';
import { listSystemTrials } from './system-trials.js';

const RANDOM_RUNS = 1000;
const SURVEY_SIZE = 500;
const BATCH = 1000;

export interface CampaignOptions extends Pick<FuzzOptions, 'runs' | 'shard'> {
  readonly stack: Stack;
  readonly edges: readonly Edge[];
  readonly roots: readonly string[];
  readonly mutable: readonly string[];
  readonly excluded: Language;
  readonly seed: number;
}

interface CampaignTools {
  readonly prober: Prober;
  readonly findings: Findings;
  readonly budget: Budget;
}

/** Looks for probes on which the kernel contradicts the model that the proofs rest on. */
export class Campaign {
  runs = 0;
  conclusive = 0;
  readonly limits: string[] = [];
  readonly #options: CampaignOptions;
  readonly #tools: CampaignTools;
  readonly #unusedRules: Map<string, Rule>;

  constructor(options: CampaignOptions, tools: CampaignTools) {
    this.#options = options;
    this.#tools = tools;
    this.#unusedRules = new Map(options.edges.map(({ rule }) => [ruleKey(rule), { ...rule }]));
  }

  get unusedRules(): Rule[] {
    return [...this.#unusedRules.values()];
  }

  async run(): Promise<void> {
    const { stack, edges, seed } = this.#options;
    const { prober } = this.#tools;
    const survey = new Survey(prober.disk, { ...this.#options, size: SURVEY_SIZE });
    if (survey.sampled.length > 0) {
      this.limits.push(
        `mismatches were looked for on a sample of what is in ${listFirst(survey.sampled, 1)}`,
      );
    }
    const system = listSystemTrials(
      edges,
      stack.policies.map(({ format }) => format),
    );
    const all = [...listFileTrials(survey, prober.mutable), ...system].filter((trial) =>
      isHarmless(trial, prober),
    );
    const systematic = [...new Map(all.map((trial) => [trialKey(trial), trial])).values()];
    const { runs = systematic.length + RANDOM_RUNS } = this.#options;
    if (runs < systematic.length)
      this.limits.push(`runs covers only ${runs} of the ${systematic.length} systematic probes`);
    for (let start = 0; start < Math.min(runs, systematic.length); start += BATCH) {
      await this.#tryShare(systematic.slice(start, Math.min(start + BATCH, runs)));
    }

    const random = drawTrials(survey, this.#options, system).filter((trial) => isHarmless(trial, prober));
    for (let start = systematic.length; start < runs; start += BATCH) {
      // Each setting that bears on the draw is given, since the caller's `fc.configureGlobal` applies here too.
      const settings = { seed: hashText(`${seed} ${start}`), unbiased: true, examples: [] };
      await this.#tryShare(fc.sample(random, { ...settings, numRuns: Math.min(BATCH, runs - start) }));
    }
  }

  /** Takes note of a trial that a proof has run. */
  observe(trial: Trial, steps: readonly StepReport[]): void {
    for (const [part, step] of this.#findMismatches(trial, steps))
      this.#tools.findings.addMismatch(part, step);
  }

  /** Shards go by a trial's content and not by its position, so that they agree even where their machines differ in a file. */
  async #tryShare(trials: readonly Trial[]): Promise<void> {
    const { shard } = this.#options;
    const { prober, findings, budget } = this.#tools;
    await budget.checkpoint(`fuzz: ${this.runs} probes, ${findings.size} findings`);
    const own = trials.filter(
      (trial) => !shard || hashText(trialKey(trial)) % shard.count === shard.index % shard.count,
    );
    for (const [index, steps] of (await prober.run(own)).entries()) {
      if (!steps) continue;
      this.runs++;
      if (readOutcome(steps)) this.conclusive++;
      for (const [part, step] of this.#findMismatches(own[index] as Trial, steps)) {
        if (findings.count(mismatchKey(step), part.access.action)) continue;
        const simplest = await shrink(part, prober);
        if (simplest) findings.addMismatch(simplest.trial, simplest.step);
        else
          this.limits.push(
            `${describeProbe(step.attempt)} gave a mismatch once, and not when it was tried again`,
          );
      }
    }
  }

  /** Each step that contradicts its prediction, as a trial that ends there. */
  #findMismatches(trial: Trial, steps: readonly StepReport[]): [Trial, StepReport][] {
    return steps.flatMap((step, index): [Trial, StepReport][] => {
      if (readVerdict(step)) this.#unusedRules.delete(ruleKey(step.sandbox_check.rule));
      const access = listAccesses(trial)[index];
      return step.mismatch && access
        ? [[{ ...trial, setup: trial.setup.slice(0, index), access }, step]]
        : [];
    });
  }
}
