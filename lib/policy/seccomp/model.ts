import type { Access } from '../../specimen/access.js';
import type { Decision, Model, System } from '../policy.js';
import { type Abi, isSupportedArch } from './abis.js';
import { sameEffect } from './actions.js';
import { type CallArguments, listResults } from './arguments.js';
import { type Call, listDirectCalls } from './calls.js';
import { decideCall } from './decide.js';
import type { Diagram } from './diagram.js';
import type { SeccompFilter } from './filter.js';
import {
  cite,
  describeTooComplex,
  describeUnguardable,
  type Ruling,
  type Rulings,
  toDecision,
  unknown,
} from './rulings.js';
import { syscallNumber, UNGUARDABLE } from './syscalls.js';

/** What a filter does with a call. */
export interface Treatment {
  readonly rulings: Rulings;
  /** What the compiled filter does instead, where it departs from its profile. */
  readonly departure?: Ruling;
}

/** A profile, a compiled filter, or the two together. */
export interface CallFilter {
  /** As `process.arch` names it. */
  readonly arch: string;
  /** Whether any call through this ABI may be let through. */
  admits(abi: Abi): boolean;
  /** The ABI must have the call. @throws TooComplex */
  treat(name: string, abi: Abi, input: CallArguments): Diagram<Treatment>;
}

/** A profile's answer to a call, and why the kernel's would be another. */
interface Judgement {
  readonly decision: Decision;
  readonly gap?: string | undefined;
}

/** The treatments of calls whose arguments do not matter, as most do not, by the source of the answers. */
const fixedTreatments = new WeakMap<object, Map<string, Treatment>>();

/** What a profile says. */
export class SeccompModel implements Model, CallFilter {
  readonly arch: string;
  protected readonly filter: SeccompFilter;
  readonly #system: System;
  readonly #fixed: Map<string, Treatment>;

  constructor(filter: SeccompFilter, system: System, source: object = filter) {
    this.#fixed = fixedTreatments.get(source) ?? new Map();
    fixedTreatments.set(source, this.#fixed);
    this.arch = filter.arch;
    this.filter = filter;
    this.#system = { ...system, kernel: { ...system.kernel, arch: filter.arch } };
  }

  predict(access: Access): Decision {
    return this.judge(access).decision;
  }

  admits(abi: Abi): boolean {
    return this.filter.admits(abi);
  }

  treat(name: string, abi: Abi, input: CallArguments): Diagram<Treatment> {
    const key = `${abi} ${name}`;
    const fixed = this.#fixed.get(key);
    if (fixed) return input.diagrams.leaf(fixed);
    const { reads } = input;
    const treatments = this.findTreatments(name, abi, input);
    if (input.reads === reads && 'value' in treatments) this.#fixed.set(key, treatments.value);
    return treatments;
  }

  protected findTreatments(name: string, abi: Abi, input: CallArguments): Diagram<Treatment> {
    return input.diagrams.map(decideCall(this.filter, name, abi, input), (rulings) => ({ rulings }));
  }

  protected listCalls(access: Access): Call[] {
    return listDirectCalls(access, this.#system);
  }

  /** The first of an attempt's calls that is not allowed decides; where all are, the last does. */
  protected judge(access: Access): Judgement {
    const judgements: Judgement[] = [];
    for (const call of this.listCalls(access)) {
      judgements.push(this.#judgeCall(call));
      if (judgements.at(-1)?.decision.outcome !== 'allow') break;
    }
    const decision = judgements.at(-1)?.decision ?? unknown(describeNoCall(access));
    return { decision, gap: judgements.find(({ gap }) => gap)?.gap };
  }

  #judgeCall({ name, args }: Call): Judgement {
    const { arch } = this;
    if (!isSupportedArch(arch) || syscallNumber(name, arch) === undefined) {
      return { decision: unknown(`${name} is not a known system call on ${arch}`) };
    }
    if (UNGUARDABLE.has(name)) {
      return { decision: unknown(describeUnguardable(name)) };
    }
    const treatments = [...(listResults(args, (input) => this.treat(name, arch, input))?.keys() ?? [])];
    const gap = treatments.find(({ departure }) => departure)?.departure?.rule().text;
    const ambiguous = treatments.find(({ rulings }) => rulings.length > 1);
    const { rulings } = ambiguous ?? treatments[0] ?? {};
    if (!rulings) return { decision: unknown(describeTooComplex(name)) };
    const [own] = rulings;
    const other = treatments
      .map(({ rulings }) => rulings[0])
      .find(({ action }) => !sameEffect(action, own.action));
    if (ambiguous || !other) return { decision: toDecision(rulings), gap };
    const tester = own.action === this.filter.profile.defaultAction ? other : own;
    return {
      decision: unknown(`${cite(tester.rule())} tests an argument that is not known before the attempt`),
    };
  }
}

function describeNoCall({ action }: Access): string {
  return action === 'env' ? 'only a launcher decides the environment' : 'Linux has no Mach services';
}
