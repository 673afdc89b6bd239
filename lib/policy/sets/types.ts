import type { Protocol } from '../../specimen/access.js';
import type { Decision, Rule } from '../decision.js';
import type { DiskEntry, EntryType } from '../disk.js';
import type { SetCondition } from './language.js';
import type { Allowance } from './search.js';

/**
 * A kind of access, in SBPL's vocabulary, with all but one thing fixed: a path, a name, a port or the arguments
 * of a call. Every format gives the sets of one topic in the same form, so that they can be combined.
 */
export interface Topic {
  /** An operation of SBPL, or `truncate` or `refer`, which only Landlock tells apart. */
  readonly operation: string;
  /** What varies, as the `kind` of a query's filter. */
  readonly kind: string;
  /** For a path: what is there, or is being made. */
  readonly type?: EntryType;
  /** For a port. */
  readonly protocol?: Protocol;
  /** For a port: one address that stands for all that the formats treat alike. */
  readonly host?: string;
  /** For the kind `syscall_name`: the call. */
  readonly name?: string;
  /** The access is allowed with this modifier of SBPL. Unlike any other, such a topic is denied unless it is governed. */
  readonly modifier?: string;
  /** The operation's other topics cover the same accesses, so this one only serves to settle their doubts. */
  readonly secondary?: boolean;
  /** Why there may be no such accesses at all. */
  readonly doubt?: string;
}

/** One access of a topic. */
export interface Example {
  /** The path, name, or port in decimal. */
  readonly value?: string;
  /** The six arguments of a system call. */
  readonly args?: readonly bigint[];
  /** What must hold for it, such as another architecture or a capability. Empty if it is an access on this host. */
  readonly holding: readonly SetCondition[];
}

/** Accesses of one topic. A set is only ever combined with sets of the same topic, and so of the same class. */
export interface AccessSet {
  /** Sets with equal keys are equal. */
  readonly key: number | string;
  /** Folded texts, one of which starts the `value` of every member. Without them, any two sets may meet. */
  readonly stems?: readonly string[];
  and(other: this): this;
  minus(others: readonly this[]): this;
  /** The plainest member, with as little `holding` as can be; undefined if there is none. @throws SearchLimit */
  example(allowance: Allowance): Example | undefined;
  has(example: Example): boolean;
  /** For a set that can hang on a doubt: its members whichever way that goes, or if it goes their way. */
  settle?(bound: 'surely' | 'possibly'): this;
  /** For such a set: the cause of one of its doubts. */
  readonly doubt?: string | undefined;
}

/** What one rule, or one of its alternatives, matches and says. */
export interface Clause<Accesses extends AccessSet = AccessSet> {
  readonly accesses: Accesses;
  /** For an unknown outcome, add the `rule` if there is one. */
  readonly decision: Decision & { readonly rule?: Rule };
  /**
   * What it does beyond its outcome, in words that do not depend on its place in the file: a modifier, an errno,
   * `SCMP_ACT_NOTIFY`, but not logging. Two unknown outcomes with the same effects cannot differ.
   */
  readonly effects?: readonly string[];
}

/** The first clause that has an access decides it. Together they have every access of the topic. */
export type ClauseList<Accesses extends AccessSet = AccessSet> = readonly Clause<Accesses>[];

/** Everything that a policy decides. */
export interface PolicySets {
  /** The topics on which it may refuse something. */
  topics(): readonly Topic[];
  /**
   * An access is allowed if each list allows it, so there is none for a topic that the policy does not govern.
   * It may be asked about another policy's topic. Topics that are decided alike should get the same array.
   */
  decide(topic: Topic): readonly ClauseList[];
  /** A text that two policies share only if they decide the operation alike. It saves making their sets. */
  fingerprint?(operation: string): string;
  /** Parts of the document that bear on the sandbox and are not modelled, as canonical text by name. */
  readonly unread?: Readonly<Record<string, string>>;
  /** For a policy that is compiled by a library which does not always follow it. */
  readonly compiled?: CompiledCalls;
}

export interface CompiledCalls {
  /** The system calls whose filter may not follow their rules, each with one of those rules. */
  listMiscompiled(): (readonly [name: string, rule: Rule])[];
  /** A text that two policies share only if they get the same filter for the call. */
  identify(name: string): string;
}

export interface SetOptions {
  /** Take in other hosts, as circumstances: other architectures and capabilities, and paths that this one lacks. */
  readonly anyHost?: boolean;
  /** SBPL tells the cases of a letter apart, as it does once it is lowered. */
  readonly caseSensitive?: boolean;
  /** The other paths of an entry that a Landlock rule names, and whether those are all. */
  readonly findAliases?: (entry: DiskEntry) => {
    readonly paths: readonly string[];
    readonly complete: boolean;
  };
}
