import { PolicyError, SandboxUnavailable } from '../../policy/errors.js';
import type { Format, PolicyInput } from '../../policy/formats.js';
import type { Decision, Launcher, Model, System } from '../../policy/policy.js';
import type { Stack, StackModel } from '../../policy/stack.js';
import { loadStack } from '../../run/predict.js';
import type { SandboxState } from '../../run/state.js';
import type { Access } from '../../specimen/access.js';
import { RequestError } from '../../support/request-error.js';
import { type Confirmation, confirm, FailedRun, Prober, type StepOptions } from '../kernel/index.js';

/** One of the two policies. */
export class ComparedPolicy {
  readonly name: 'before' | 'after';
  readonly stack: Stack;
  readonly system: System;
  readonly #prober: Prober;
  #model: StackModel<Model> | undefined;
  /** Why the kernel cannot be asked. */
  #failure: string | undefined;

  /** @throws RequestError or PolicyError */
  constructor(name: ComparedPolicy['name'], policy: PolicyInput, system: System, mutable: readonly string[]) {
    this.name = name;
    this.system = system;
    try {
      this.stack = loadStack(policy);
    } catch (error) {
      if (error instanceof RequestError) throw new RequestError([name, ...error.path.slice(1)], error.reason);
      if (error instanceof PolicyError) error.message = `${name}: ${error.message}`;
      throw error;
    }
    this.#prober = new Prober(policy, { disk: system.disk, mutable, signal: system.signal });
    try {
      for (const each of this.stack.policies) each.chooseBackend(system);
    } catch (error) {
      if (!(error instanceof SandboxUnavailable)) throw error;
      this.#failure = error.message;
    }
  }

  /** What `predict` says. */
  get model(): StackModel<Model> {
    this.#model ??= this.stack.model(this.system);
    return this.#model;
  }

  get launcher(): Launcher | undefined {
    const part = this.has('command') && this.model.parts.find((each) => 'launcher' in each);
    return part ? (part.launcher as Launcher) : undefined;
  }

  get limits(): string[] {
    return [
      ...(this.#failure ? [`${this.name} is only predicted: ${this.#failure}`] : []),
      ...this.#prober.limits,
    ];
  }

  has(format: Format): boolean {
    return this.stack.policies.some((policy) => policy.format === format);
  }

  /** The format of the policy that gave a decision. */
  findFormat(decision: Decision): Format | undefined {
    return decision.outcome === 'unknown' ? undefined : this.stack.policies[decision.rule.layer ?? 0]?.format;
  }

  async confirm(accesses: readonly Access[], options?: StepOptions): Promise<(Confirmation | undefined)[]> {
    const model = this.launcher ? undefined : this.model;
    return (await this.#ask(() => confirm(this.#prober, accesses, model, options))) ?? [];
  }

  /** Starts the sandbox. */
  readState(): Promise<SandboxState | undefined> {
    return this.#ask(() => this.#prober.state());
  }

  close(): Promise<void> {
    return this.#prober.close();
  }

  /** A model stands without the kernel. A launcher has none, so its failure must not read as no change. */
  async #ask<Answer>(question: () => Promise<Answer>): Promise<Answer | undefined> {
    if (this.#failure && !this.launcher) return undefined;
    try {
      return await question();
    } catch (error) {
      if (!(error instanceof FailedRun)) throw error;
      this.#failure = `${error.outcome}: ${error.message}`;
      if (!this.launcher) return undefined;
      error.message = `${this.name}: ${this.#failure}`;
      throw error;
    }
  }
}

export type Sides = readonly [before: ComparedPolicy, after: ComparedPolicy];
