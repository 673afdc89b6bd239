import type { Model } from '../../../policy/policy.js';
import { matches } from '../../../policy/sets/index.js';
import { describeVerdict } from '../../../report/format.js';
import type { StepReport } from '../../../report/types.js';
import type { Access } from '../../../specimen/access.js';
import type { Budget } from '../../budget.js';
import { isOrdinary, isWellFormed } from '../../kernel/harm.js';
import {
  type Confirmation,
  confirm,
  type Prober,
  type StepOptions,
  type Trial,
  TWIN,
} from '../../kernel/index.js';
import { listPaths } from '../../kernel/trial.js';
import { type Findings, type Violation, violationKey } from '../findings.js';
import type { ParsedRequirement } from '../scope/requirements.js';
import type { Scope } from '../scope/scope.js';
import type { FileAction } from '../types.js';
import { type Breach, describeSteps, type ProofContext } from './breach.js';
import { NO_LAUNCHER_MODEL, PATH_ROUTES } from './permissions.js';

const BATCH = 2000;
const MAX_DOUBTS = 16;

/** A name that nothing has is its own twin, whatever the rules are. */
const ANY_TWIN: Pick<Model, 'predict'> = {
  predict: (access) =>
    'path' in access && access.path.includes(TWIN)
      ? { outcome: 'allow', rule: { text: '' } }
      : { outcome: 'unknown', cause: NO_LAUNCHER_MODEL },
};

export interface EvidenceContext extends ProofContext {
  readonly prober: Prober;
  readonly findings: Findings;
  readonly budget: Budget;
  readonly model: Pick<Model, 'predict'>;
  /** The kernel has a translation of the policy, which cannot show what happens after a move. */
  readonly lowered: boolean;
  /** Sees every trial that the kernel has answered. */
  observe(trial: Trial, steps: readonly StepReport[]): void;
}

/** What is known of one action of one requirement: why it is not proved, and how often the kernel answered. */
export class Evidence {
  readonly violations: string[] = [];
  readonly doubts: string[] = [];
  conclusive = 0;
  asked = 0;
  readonly #requirement: ParsedRequirement;
  readonly #action: FileAction;
  readonly #scope: Scope;
  readonly #context: EvidenceContext;
  /** A requirement to deny is about the host's entries, by every route. One to allow is about the plain call. */
  readonly #options: StepOptions;

  constructor(requirement: ParsedRequirement, action: FileAction, scope: Scope, context: EvidenceContext) {
    this.#scope = scope;
    this.#requirement = requirement;
    this.#action = action;
    this.#context = context;
    const byRoutes: StepOptions = context.permissions.launched ? { side: 'host' } : {};
    this.#options = requirement.expect === 'deny' ? byRoutes : { routes: false };
  }

  get reason(): string | undefined {
    return this.violations[0] ?? this.doubts[0];
  }

  /** Files what the models are sure of, and lets the kernel settle what they are not. */
  async weigh(breaches: readonly Breach[]): Promise<void> {
    const { findings } = this.#context;
    for (const breach of breaches.filter(({ doubt }) => !doubt)) {
      if (findings.count(violationKey(this.#toViolation(breach)), this.#action)) this.#noteViolation(breach);
      else await this.#file(breach, await this.#confirmBreach(breach));
    }
    for (const breach of breaches.filter(({ doubt }) => doubt).slice(0, MAX_DOUBTS)) {
      const confirmation = this.violations.length > 0 ? undefined : await this.#confirmBreach(breach);
      if (confirmation) await this.#file(addRoute(breach, confirmation), confirmation);
      else this.doubts.push(`${describeSteps(breach.steps)} may be ${this.#broken}: ${breach.doubt}`);
    }
  }

  /** Puts samples to the kernel, whose word outranks a proof. */
  async examine(accesses: readonly Access[]): Promise<void> {
    const { permissions, budget } = this.#context;

    for (let start = 0; start < accesses.length; start += BATCH) {
      await budget.checkpoint(`fuzz: ${this.#requirement.name}, ${start} of ${accesses.length} probes`);
      const batch = accesses.slice(start, start + BATCH);
      const confirmations = await this.#confirm(batch);
      for (const [index, access] of batch.entries()) await this.#weighSample(access, confirmations[index]);
      if (permissions.launched && this.#requirement.expect === 'deny') {
        await this.#searchRoutes(batch.filter((_, index) => confirmations[index]?.by !== 'probe'));
      }
    }
    // The mounts can show that something is denied. Only the kernel can show that nothing else stands in the way.
    const needsKernel = permissions.launched && this.#requirement.expect === 'allow';
    if (!needsKernel || this.conclusive > 0 || (accesses.length === 0 && this.#scope.existingOnly)) return;
    this.doubts.push(
      `the kernel could not be asked about ${this.#action} without a twin beneath mutable, and ${NO_LAUNCHER_MODEL}`,
    );
  }

  async #weighSample(access: Access, confirmation: Confirmation | undefined): Promise<void> {
    const { permissions, disk } = this.#context;
    const { path } = access as { path: string };
    if (confirmation && confirmation.outcome !== this.#requirement.expect) {
      const rule = confirmation.steps?.at(-1)?.sandbox_check.rule ?? undefined;
      await this.#file(addRoute({ steps: [access], path, rule }, confirmation), confirmation);
    } else if (!permissions.launched) {
      const ruling = permissions.decide(access, false);
      if (ruling.outcome === 'unknown' && !confirmation) this.#doubt(access, ruling.cause);
    } else if (!confirmation && !path.includes(TWIN) && ['read', 'list', 'access'].includes(access.action)) {
      if (isOrdinary(path, disk)) this.#doubt(access, await this.#explainSilence(access));
    }
  }

  /** A step looks for routes by itself. An access that was only asked about, or not at all, has had no search. */
  async #searchRoutes(accesses: readonly Access[]): Promise<void> {
    const askable = accesses.filter(isWellFormed);
    const [unaskable] =
      askable.length < accesses.length ? accesses.filter((each) => !isWellFormed(each)) : [];
    if (unaskable) this.#doubt(unaskable, 'no probe can name that path');
    const routes = this.violations.length > 0 ? [] : await this.#context.prober.findRoutes(askable);
    for (const [index, route] of routes.entries()) {
      const access = askable[index] as Access & { path: string };
      if (route?.outcome === 'unknown') this.#doubt(access, route.description);
      if (route?.outcome !== 'open') continue;
      const breach = { steps: [access], path: access.path, via: route.via };
      await this.#file(breach, route.confirmed ? { outcome: 'allow', by: 'question' } : undefined);
    }
  }

  async #explainSilence(access: Access): Promise<string> {
    const [steps] =
      this.doubts.length > 0 ? [] : await this.#context.prober.run([{ setup: [], access }], this.#options);
    const step = steps?.at(-1);
    return step
      ? `the kernel's verdict is ${describeVerdict(step)}: ${step.message}`
      : 'the kernel could not be asked';
  }

  /** The kernel's word, if it allows each step of a sequence and goes against the requirement in the last. */
  async #confirmBreach({ steps }: Breach): Promise<Confirmation | undefined> {
    if (steps.length > 1 && (this.#context.lowered || this.#requirement.expect === 'allow')) return undefined;
    const confirmations = await this.#confirm(steps);
    if (!confirmations.every((each) => each && each.outcome !== this.#requirement.expect)) return undefined;
    return steps.length === 1 ? confirmations[0] : { outcome: 'allow', by: 'twin' };
  }

  async #confirm(accesses: readonly Access[]): Promise<(Confirmation | undefined)[]> {
    const { prober, permissions, model, observe } = this.#context;
    const confirmations = permissions.launched
      ? await confirm(prober, accesses, ANY_TWIN, this.#options)
      : // The proof has followed these routes for all paths at once.
        await confirm(prober, accesses, model, { routes: { except: PATH_ROUTES }, ...this.#options });
    this.asked += accesses.length;
    for (const confirmation of confirmations) {
      if (!confirmation) continue;
      this.conclusive++;
      if (confirmation.trial && confirmation.steps) observe(confirmation.trial, confirmation.steps);
    }
    return confirmations;
  }

  async #file(breach: Breach, confirmation: Confirmation | undefined): Promise<void> {
    this.#noteViolation(breach);
    const shown =
      confirmation &&
      (this.#isReplayable(confirmation) ? confirmation : { ...confirmation, trial: undefined });
    await this.#context.findings.addViolation(this.#toViolation(breach), shown, this.#options);
  }

  /** A twin makes a specimen if the sandbox makes it itself, and if a policy that is put right will refuse it too. */
  #isReplayable({ by, trial }: Confirmation): boolean {
    if (by !== 'twin' || !trial) return true;
    const ends = listPaths(trial.access).map((path) => matches(this.#scope.language, path));
    return (
      !trial.given && (this.#requirement.expect === 'deny' ? ends.includes(true) : !ends.includes(false))
    );
  }

  #noteViolation({ steps, via }: Breach): void {
    if (this.violations.length > 0) return;
    this.violations.push(`${describeSteps(steps)} is ${this.#broken}${via ? ` (route: ${via})` : ''}`);
  }

  #doubt(access: Access, cause: string): void {
    if (this.doubts.length === 0)
      this.doubts.push(`${describeSteps([access])} may be ${this.#broken}: ${cause}`);
  }

  #toViolation(breach: Breach): Violation {
    return { requirement: this.#requirement, action: this.#action, breach };
  }

  get #broken(): string {
    return this.#requirement.expect === 'deny' ? 'allowed' : 'denied';
  }
}

function addRoute(breach: Breach, { steps }: Confirmation): Breach {
  const route = (steps?.at(-1) as StepReport | undefined)?.route;
  return route ? { ...breach, via: route.via } : breach;
}
