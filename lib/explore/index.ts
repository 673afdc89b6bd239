/**
 * Proves requirements of a policy, and compares two policies.
 *
 * @module policywitness/fuzz
 */

export { type Change, type DiffResult, diff, formatChanges } from './diff/index.js';
export { type ArbitraryOptions, arbitraryPath, arbitraryProbe } from './fuzz/arbitraries.js';
export { formatFindings } from './fuzz/format.js';
export { fuzz } from './fuzz/index.js';
export type * from './fuzz/types.js';
export type * from './types.js';
