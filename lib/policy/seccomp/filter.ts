import type { Kernel, Rule } from '../policy.js';
import { allows, kindOf } from './actions.js';
import { ENOSYS, RETURN } from './bpf.js';
import { type Clause, findPair, mayMiscompile, mayShareCode, outranking } from './overlaps.js';
import type { Entry, Profile } from './profile.js';
import { syscallNumber } from './syscalls.js';

/** What a profile says about one system call. */
export interface Call {
  /** What runc hands to libseccomp, in order. */
  readonly added: readonly Clause[];
  /** Those of them that libseccomp keeps. The first without conditions replaces all the others. */
  readonly kept: readonly Clause[];
  /** What runc leaves out, because its action is the default. */
  readonly skipped: readonly Clause[];
  /** Two clauses for which the compiled filter cannot be foretold. */
  readonly miscompiled: readonly [Clause, Clause] | undefined;
}

/** An action, and the rule that gives it. */
export interface Ruling {
  readonly action: number;
  rule(): Rule;
}

const UNNAMED: Call = { added: [], kept: [], skipped: [], miscompiled: undefined };

/** A profile as Docker and runc resolve it for one kernel and one set of capabilities. */
export class Filter {
  readonly profile: Profile;
  readonly arch: string;
  /** The entries that apply. */
  readonly entries: readonly Entry[];
  /** The calls of this architecture that they name. */
  readonly names: readonly string[];
  /** runc answers ENOSYS to any call with a higher number, as a kernel of the profile's age would. */
  readonly newest: { readonly name: string; readonly number: number } | undefined;
  readonly #clauses = new Map<string, Clause[]>();
  readonly #calls = new Map<string, Call>();
  #miscompiled: readonly string[] | undefined;

  constructor(profile: Profile, kernel: Kernel, capabilities: ReadonlySet<string>) {
    this.profile = profile;
    this.arch = kernel.arch;
    this.entries = profile.entries.filter((entry) => applies(entry, kernel, capabilities));
    let newest = { name: '', number: 0 };
    for (const entry of this.entries) {
      for (const name of entry.names) {
        const number = syscallNumber(name, this.arch);
        if (number === undefined) continue;
        if (number > newest.number) newest = { name, number };
        const clauses = this.#clauses.get(name) ?? [];
        clauses.push(...entry.alternatives.map((conditions) => ({ entry, conditions })));
        this.#clauses.set(name, clauses);
      }
    }
    this.names = [...this.#clauses.keys()];
    const permissive = allows(profile.defaultAction) || kindOf(profile.defaultAction) === RETURN.trace;
    this.newest = permissive || newest.number === 0 ? undefined : newest;
  }

  call(name: string): Call {
    const clauses = this.#clauses.get(name);
    if (!clauses) return UNNAMED;
    let call = this.#calls.get(name);
    if (!call) {
      const added = clauses.filter(({ entry }) => entry.action !== this.profile.defaultAction);
      const skipped = clauses.filter(({ entry }) => entry.action === this.profile.defaultAction);
      const unconditional = added.find(({ conditions }) => conditions.length === 0);
      call = unconditional
        ? { added, skipped, kept: [unconditional], miscompiled: undefined }
        : {
            added,
            skipped,
            kept: added.filter((clause) => !outranking(clause, added)),
            miscompiled: findPair(added, mayMiscompile),
          };
      this.#calls.set(name, call);
    }
    return call;
  }

  /** The rules, of this call or of another, for which libseccomp may give this call the wrong code. */
  miscompiledBy(name: string): Rule[] {
    const { kept, miscompiled } = this.call(name);
    if (!kept[0]?.conditions.length) return [];
    this.#miscompiled ??= this.names.filter((other) => this.call(other).miscompiled);
    const cause = miscompiled
      ? name
      : this.#miscompiled.find((other) => mayShareCode(kept, this.call(other).added));
    if (cause === undefined) return [];
    return [...new Set(this.call(cause).miscompiled?.map(({ entry }) => entry.rule(cause)))];
  }

  /** Whether the call is one that runc answers with ENOSYS. */
  isTooNew(name: string): boolean {
    return this.newest !== undefined && (syscallNumber(name, this.arch) ?? 0) > this.newest.number;
  }

  /** What a call gets when no clause matches. */
  fallback(name: string): Ruling {
    const { defaultAction, defaultRule } = this.profile;
    if (!this.isTooNew(name)) return { action: defaultAction, rule: defaultRule };
    const text = `ENOSYS from runc, for a call newer than ${this.newest?.name}, the newest that the profile names`;
    return { action: RETURN.errno + ENOSYS, rule: () => ({ ...defaultRule(), text }) };
  }

  /** Every action that the call can get, whatever its arguments. */
  actions(name: string): number[] {
    const { kept } = this.call(name);
    const actions = kept.map(({ entry }) => entry.action);
    return kept[0]?.conditions.length === 0 ? actions : [...actions, this.fallback(name).action];
  }
}

function applies({ includes, excludes }: Entry, kernel: Kernel, capabilities: ReadonlySet<string>): boolean {
  const arch = kernel.arch === 'x64' ? 'amd64' : kernel.arch;
  const held = (capability: string): boolean => capabilities.has(capability);
  if (excludes.arches.includes(arch) || excludes.caps.some(held)) return false;
  if (excludes.minKernel && isAtLeast(kernel, excludes.minKernel)) return false;
  if (includes.arches.length && !includes.arches.includes(arch)) return false;
  return includes.caps.every(held) && (!includes.minKernel || isAtLeast(kernel, includes.minKernel));
}

/** On another system, the profile is read as for the newest Linux. */
function isAtLeast({ platform, release }: Kernel, version: string): boolean {
  if (platform !== 'linux') return true;
  const parts = (text: string): number[] => text.split('.').map((part) => Number.parseInt(part, 10));
  const [major = 0, minor = 0] = parts(release);
  const [leastMajor = 0, leastMinor = 0] = parts(version);
  return major === leastMajor ? minor >= leastMinor : major > leastMajor;
}
