/**
 * Finds the probes that nobody thought of writing.
 *
 * @module policywitness/fuzz
 */
export { type ArbitraryOptions, arbitraryPath, arbitraryProbe } from './arbitraries.js';
export { diff } from './diff.js';
export { formatChanges, formatFindings } from './format.js';
export { fuzz } from './fuzz.js';
export type * from './types.js';
