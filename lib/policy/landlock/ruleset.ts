import type { DiskEntry } from '../disk.js';
import type { LandlockLayer, Rule } from '../policy.js';

export interface PathGrant {
  readonly entry: DiskEntry;
  readonly path: string;
  /** Only handled rights, and only `FILE_RIGHTS` unless the entry is a directory. Never 0. */
  readonly access: number;
  readonly derived?: boolean;
  readonly rule: Rule;
}

export interface PortGrant {
  readonly port: number;
  readonly access: number;
  readonly rule: Rule;
}

/** A Landlock layer as the kernel gets it, with the inode and the source of each rule. */
export interface Ruleset extends LandlockLayer {
  readonly paths: readonly PathGrant[];
  readonly ports: readonly PortGrant[];
  /** The place to name when a right of this family is missing. */
  handler?(family: 'fs' | 'net' | 'scope', right: number): Omit<Rule, 'text'>;
}

/** The kernel refuses a ruleset that handles nothing. */
export function isEmpty(ruleset: LandlockLayer): boolean {
  return (ruleset.handledFs | ruleset.handledNet | ruleset.scoped) === 0;
}
