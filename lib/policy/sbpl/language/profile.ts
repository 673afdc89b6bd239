import type { Rule } from '../../policy.js';
import type { Filter } from './filter.js';
import type { Operation } from './operations.js';

export type Outcome = 'allow' | 'deny';

/** One `allow` or `deny` that the profile ran. */
export interface Statement {
  /** Its place among the profile's statements, counted from 0. */
  readonly order: number;
  readonly outcome: Outcome;
  readonly operations: readonly Operation[];
  readonly filter: Filter | undefined;
  readonly modifiers: readonly string[];
  readonly rule: Rule;
}

/** A point at which the profile may have run any statements at all. */
export interface Hole {
  /** The `order` of the first statement after it. */
  readonly before: number;
  readonly cause: string;
}

/** What is left when a profile has been run. */
export interface Profile {
  readonly version: number;
  /** The `version` form. */
  readonly declaration: Rule;
  /** The offset just after the top-level form that declared the version. */
  readonly headerEnd: number;
  readonly statements: readonly Statement[];
  /** The last one, which hides whatever an earlier one would. */
  readonly hole: Hole | undefined;
  readonly missingImports: readonly { readonly name: string; readonly rule: Rule }[];
  /** The params that it asked for, whether they were set or not. */
  readonly askedParams: ReadonlySet<string>;
}
