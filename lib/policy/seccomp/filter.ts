import { type Abi, is32Bit, listCompatAbis } from './abis.js';
import { allows, RETURN, readKind } from './actions.js';
import { ENOSYS } from './bpf.js';
import { type CallRule, listCallRules, listOutranking } from './call-rules.js';
import { narrowConditions } from './conditions.js';
import { applies, type Container } from './container.js';
import type { ParsedProfile, ProfileEntry } from './profile.js';
import type { Ruling } from './rulings.js';
import { syscallNumber } from './syscalls.js';

/** What a profile says about one system call. */
export interface CallRules {
  /** What runc hands to libseccomp, in order. */
  readonly added: readonly CallRule[];
  /** Those of them that libseccomp keeps. The first without conditions replaces all the others. */
  readonly kept: readonly CallRule[];
  /** What runc leaves out, because its action is the default. */
  readonly skipped: readonly CallRule[];
}

interface NumberedCall {
  readonly name: string;
  readonly number: number;
}

/** A profile as Docker and runc resolve it for one container. Where `abi` is left out, it is the native one. */
export class SeccompFilter {
  readonly profile: ParsedProfile;
  readonly arch: string;
  /** The other ABIs whose calls it takes. A call through any other kills its thread. */
  readonly compatAbis: readonly Abi[];
  /** The entries that apply. */
  readonly entries: ReadonlySet<ProfileEntry>;
  readonly #rules = new Map<string, CallRules>();
  readonly #newest = new Map<string, NumberedCall | undefined>();

  constructor(profile: ParsedProfile, container: Container) {
    this.profile = profile;
    this.arch = container.arch;
    this.compatAbis = listCompatAbis(this.arch).filter((abi) => profile.admits(abi, this.arch));
    this.entries = new Set(profile.entries.filter((entry) => applies(entry, container)));
  }

  /** The calls of an ABI that the entries name. */
  listNames(abi: string = this.arch): string[] {
    const names = new Set([...this.entries].flatMap((entry) => entry.names));
    return [...names].filter((name) => syscallNumber(name, abi) !== undefined);
  }

  admits(abi: string): boolean {
    return abi === this.arch || this.compatAbis.includes(abi as Abi);
  }

  findRules(name: string, abi: string = this.arch): CallRules {
    const key = abi === this.arch ? name : `${name} ${abi}`;
    let rules = this.#rules.get(key);
    if (!rules) {
      const written = this.#listWritten(name, abi);
      const added = written.filter(({ entry }) => entry.action !== this.profile.defaultAction);
      const skipped = written.filter(({ entry }) => entry.action === this.profile.defaultAction);
      const unconditional = added.find(({ conditions }) => conditions.length === 0);
      const kept = unconditional
        ? [unconditional]
        : added.filter((rule) => listOutranking(rule, added).length === 0);
      rules = { added, skipped, kept };
      this.#rules.set(key, rules);
    }
    return rules;
  }

  /** runc answers ENOSYS to any call with a higher number, as a kernel of the profile's age would. */
  findNewest(abi: string = this.arch): NumberedCall | undefined {
    if (!stubsNewCalls(this.profile)) return undefined;
    if (!this.#newest.has(abi)) this.#newest.set(abi, findNewestCall(this.entries, abi));
    return this.#newest.get(abi);
  }

  /** Whether the call is one that runc answers with ENOSYS. */
  isTooNew(name: string, abi: string = this.arch): boolean {
    return (syscallNumber(name, abi) ?? 0) > (this.findNewest(abi)?.number ?? Number.POSITIVE_INFINITY);
  }

  /** What a call gets when no rule matches. */
  findFallback(name: string, abi: string = this.arch): Ruling {
    const { defaultAction, defaultRule } = this.profile;
    if (!this.isTooNew(name, abi)) return { action: defaultAction, rule: defaultRule };
    return makeStubRuling(this.profile, this.findNewest(abi)?.name);
  }

  /** Every action that a native call can get, whatever its arguments. */
  listActions(name: string): number[] {
    const { kept } = this.findRules(name);
    const actions = kept.map(({ entry }) => entry.action);
    return kept[0]?.conditions.length === 0 ? actions : [...actions, this.findFallback(name).action];
  }

  #listWritten(name: string, abi: string): CallRule[] {
    const rules = listCallRules(this.profile, name, abi === 'x86').filter(({ entry }) =>
      this.entries.has(entry),
    );
    return is32Bit(abi)
      ? rules.map((rule) => ({ ...rule, conditions: narrowConditions(rule.conditions) }))
      : rules;
  }
}

/** runc answers ENOSYS to calls that are newer than a profile, unless its default lets them through. */
export function stubsNewCalls({ defaultAction }: ParsedProfile): boolean {
  return !allows(defaultAction) && readKind(defaultAction) !== RETURN.trace;
}

/** The call with the highest number that the entries name. */
export function findNewestCall(entries: Iterable<ProfileEntry>, abi: string): NumberedCall | undefined {
  let newest: NumberedCall | undefined;
  for (const entry of entries) {
    for (const name of entry.names) {
      const number = syscallNumber(name, abi) ?? 0;
      if (number > (newest?.number ?? 0)) newest = { name, number };
    }
  }
  return newest;
}

/** `newest` is the name of the newest call, where that is the same in every container. */
export function makeStubRuling({ defaultRule }: ParsedProfile, newest?: string): Ruling {
  const text = `ENOSYS from runc, for a call newer than ${newest ? `${newest}, ` : ''}the newest that the profile names`;
  return { action: RETURN.errno + ENOSYS, rule: () => ({ ...defaultRule(), text }) };
}

export function makeAbiRuling(profile: ParsedProfile): Ruling {
  return { action: RETURN.killThread, rule: profile.architecturesRule };
}
