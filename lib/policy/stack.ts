import { constants } from 'node:os';
import type { Access, Query } from '../specimen/access.js';
import { findAccess } from '../specimen/queries.js';
import { RequestError } from '../support/request-error.js';
import { NO_RULES } from './command/index.js';
import type { Disk } from './disk.js';
import { PolicyError } from './errors.js';
import { type Format, loadPolicy, type PolicyInput, type SinglePolicy } from './formats.js';
import { LandlockModel } from './landlock/model.js';
import type { Decision, Edge, Enforcement, LintFinding, Model, Policy, Rule, System } from './policy.js';
import type { SetOptions } from './sets/index.js';
import { sha256 } from './source.js';
import { StackSets } from './stack-sets.js';

/** A policy's answer to an attempt, and why the kernel's would say nothing about it, if that is so. */
export interface Assessment {
  readonly decision: Decision;
  readonly unenforceable: string | undefined;
  /** A lowered profile allows it, in a stack whose launcher leaves no `decision`. */
  readonly loweredAllows?: boolean;
}

/** `Policy` cannot name the formats, since each of them is built on it. */
type LoadedPolicy = Policy & { readonly format: Format };

/** One policy, or several that must all allow, behind one interface. */
export class Stack {
  readonly policies: readonly LoadedPolicy[];
  readonly #numbered: boolean;

  /** @throws RequestError or PolicyError */
  constructor(input: PolicyInput) {
    this.#numbered = Array.isArray(input);
    const inputs = (this.#numbered ? input : [input]) as readonly SinglePolicy[];
    this.policies = inputs.map((single, index) => {
      try {
        return loadPolicy(single) as LoadedPolicy;
      } catch (error) {
        if (error instanceof RequestError) throw error.beneath('policy', ...(this.#numbered ? [index] : []));
        if (error instanceof PolicyError && this.#numbered)
          error.message = `policy[${index}]: ${error.message}`;
        throw error;
      }
    });
  }

  get format(): Format | 'stack' {
    return this.policies.length === 1 ? (this.policies[0] as LoadedPolicy).format : 'stack';
  }

  /** Only a report needs it, and the first hash in a process costs milliseconds. */
  sha256(): string {
    const hashes = this.policies.map(hashPolicy);
    return hashes.length === 1 ? (hashes[0] as string) : sha256(hashes.join('\n'));
  }

  /** What `predict` says. */
  model(system: System): StackModel<Model> {
    return new StackModel(
      this.policies.map((policy) => policy.model(system)),
      system.disk,
      this.#numbered,
    );
  }

  /** All that `model` decides, as sets of accesses. */
  sets(system: System, options: SetOptions = {}): StackSets {
    const parts = this.policies.map((policy) => policy.sets?.(system, options));
    const referBlockers = (): readonly number[] => this.model(system).referBlockers;
    return new StackSets(parts, this.#numbered, referBlockers, MISSING_REFER.rule);
  }

  /** @throws SandboxUnavailable */
  async enforce(system: System): Promise<StackModel<Enforcement>> {
    const launcher = this.policies.findIndex((policy) => policy.format === 'command');
    const parts: Enforcement[] = [];
    for (const [layer, policy] of this.policies.entries()) {
      parts.push(
        await policy.enforce(launcher >= 0 && layer > launcher ? { ...system, launched: true } : system),
      );
    }
    return new StackModel(parts, system.disk, this.#numbered);
  }

  lint(system: System): LintFinding[] {
    const model = this.model(system);
    const own = this.policies.flatMap((policy, layer) => model.placed(policy.lint(system), layer));
    return [...own, ...model.referBlockers.flatMap((layer) => model.placed([MISSING_REFER], layer))];
  }

  edges(system: System): Edge[] {
    return this.policies.flatMap((policy, layer) =>
      policy
        .edges(system)
        .map((edge) => (this.#numbered ? { ...edge, rule: { ...edge.rule, layer } } : edge)),
    );
  }
}

const knownHashes = new WeakMap<Policy, string>();

function hashPolicy(policy: Policy): string {
  const hash = knownHashes.get(policy) ?? sha256(policy.text);
  knownHashes.set(policy, hash);
  return hash;
}

const MISSING_REFER: LintFinding = {
  code: 'missing-refer',
  severity: 'error',
  message:
    'another layer handles file rights, so this one denies refer: no file can move between directories',
  rule: { text: 'this layer handles no file right, so it grants refer nowhere' },
  fix: 'Grant refer beneath / in this layer, or merge it into the other.',
};

/** The models of a stack's policies, for one call. */
export class StackModel<Part extends Model> {
  readonly parts: readonly Part[];
  /** The policies whose Landlock layer denies `refer` only because another layer handles file rights. */
  readonly referBlockers: readonly number[];
  readonly #numbered: boolean;
  readonly #launched: boolean;
  readonly #referModel: LandlockModel | undefined;

  constructor(parts: readonly Part[], disk: Disk, numbered: boolean) {
    this.parts = parts;
    this.#numbered = numbered;
    this.#launched = parts.some((part) => 'launcher' in part);
    const rulesets = parts.map((part) => part.layers?.find((layer) => layer.kind === 'landlock'));
    const filesHandled = rulesets.some((ruleset) => ruleset?.handledFs);
    this.referBlockers = rulesets.flatMap((ruleset, layer) =>
      filesHandled && ruleset?.handledFs === 0 ? layer : [],
    );
    if (this.referBlockers.length === 0) return;
    const nothing = {
      kind: 'landlock',
      handledFs: 0,
      handledNet: 0,
      scoped: 0,
      paths: [],
      ports: [],
    } as const;
    this.#referModel = new LandlockModel(nothing, disk, true);
  }

  predict(access: Access): Decision {
    return this.assess(access).decision;
  }

  answer(query: Query): Decision {
    if (!this.#numbered) return askModel(this.parts[0] as Part, query);
    return this.#combine(this.parts.map((part) => askModel(part, query)));
  }

  assess(access: Access): Assessment {
    if (!this.#numbered) return this.#assessLayer(access, 0);
    const layers = this.parts.map((_, layer) => this.#assessLayer(access, layer));
    // One exact denial settles it, whatever the other layers do.
    const settled = layers.some(
      ({ decision, unenforceable }) => decision.outcome === 'deny' && !decision.deadRule && !unenforceable,
    );
    const unenforceable = settled ? undefined : layers.find((layer) => layer.unenforceable)?.unenforceable;
    const loweredAllows =
      this.#launched && !settled && this.parts.some((part) => 'lowered' in part && part.lowered);
    return { decision: this.#combine(layers.map((layer) => layer.decision)), unenforceable, loweredAllows };
  }

  /** Marks findings or gaps with the policy that they belong to. */
  placed<Item extends { readonly rule?: Rule }>(items: readonly Item[], layer: number): readonly Item[] {
    return this.#numbered
      ? items.map((item) => (item.rule ? { ...item, rule: { ...item.rule, layer } } : item))
      : items;
  }

  #assessLayer(access: Access, layer: number): Assessment {
    const part = this.parts[layer] as Part & Partial<Enforcement>;
    const decision = part.predict(access);
    const unenforceable = part.explainGap?.(access, decision);
    const moves = access.action === 'link' || access.action === 'rename';
    const refer = moves && this.referBlockers.includes(layer) ? this.#referModel?.predict(access) : undefined;
    if (refer?.outcome !== 'deny' || decision.outcome === 'deny') return { decision, unenforceable };
    if (part.lowered) return { decision, unenforceable: 'in this stack, the lowered profile denies refer' };
    return { decision: { ...refer, rule: { ...MISSING_REFER.rule, missing: ['refer'] } }, unenforceable };
  }

  #combine(decisions: readonly Decision[]): Decision {
    // Behind a launcher, a path may lead elsewhere than the other models think.
    if (this.#launched) return NO_RULES;
    let layer = 0;
    decisions.forEach((decision, index) => {
      if (weight(decision) > weight(decisions[layer] as Decision)) layer = index;
    });
    const decision = decisions[layer] as Decision;
    return this.#numbered && decision.outcome !== 'unknown'
      ? { ...decision, rule: { ...decision.rule, layer } }
      : decision;
  }
}

function askModel(model: Model, query: Query): Decision {
  if (model.answer) return model.answer(query);
  const access = findAccess(query);
  if (access) return model.predict(access);
  const cause = `this format has no counterpart of ${query.operation} on a filter of kind ${query.filter.kind}`;
  return 'launcher' in model ? NO_RULES : { outcome: 'unknown', cause };
}

/**
 * A denial outranks all else, as EACCES does EXDEV in the kernel, and one that hangs on no dead rule comes first.
 * Of the allows, one that hangs on a dead rule must not be lost, and then one with a place says most.
 */
function weight(decision: Decision): number {
  if (decision.outcome === 'unknown') return 3;
  if (decision.deadRule) return decision.outcome === 'deny' ? 4 : 2;
  if (decision.outcome === 'deny') return decision.errno === constants.errno.EXDEV ? 5 : 6;
  return decision.rule.line === undefined && decision.rule.pointer === undefined ? 0 : 1;
}
