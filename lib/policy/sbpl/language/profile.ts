import type { Rule } from '../../policy.js';
import type { Filter } from './filter.js';
import type { Operation } from './operations.js';

export type RuleOutcome = 'allow' | 'deny';

/** One `allow` or `deny` that the profile ran. */
export interface Statement {
  /** Its place among the profile's statements, counted from 0. */
  readonly order: number;
  readonly outcome: RuleOutcome;
  readonly operations: readonly Operation[];
  readonly filter: Filter | undefined;
  readonly modifiers: readonly string[];
  /** The modifiers with their arguments, such as `errno EACCES`. */
  readonly effects: readonly string[];
  readonly rule: Rule;
  /** It stands for rules in a missing file of Apple's, and `rule` is the form that would have run them. */
  readonly standIn?: boolean;
}

/** A point at which the profile may have run any statements at all. */
export interface Hole {
  /** The `order` of the first statement after it. */
  readonly before: number;
  readonly cause: string;
  /** Equal in two profiles only if they would surely run the same statements here. */
  readonly identity: string;
  /** The form that could not be run. */
  readonly rule: Rule;
}

export interface MissingImport {
  readonly name: string;
  readonly rule: Rule;
  /** It is one of Apple's common files, for which statements stand in. */
  readonly bounded: boolean;
}

/** What is left when a profile has been run. */
export interface Profile {
  readonly version: number;
  /** The `version` form. */
  readonly declaration: Rule;
  /** The offset just after the top-level form that declared the version. */
  readonly headerEnd: number;
  readonly statements: readonly Statement[];
  /** In order. The last one hides whatever an earlier one would. */
  readonly holes: readonly Hole[];
  readonly missingImports: readonly MissingImport[];
  /** The params that it asked for, whether they were set or not. */
  readonly askedParams: ReadonlySet<string>;
}
