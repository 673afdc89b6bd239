/**
 * Tests sandbox policies against the real kernel.
 *
 * @module policywitness
 */

export type { Mount } from './policy/command/mount-table.js';
export { type Place, PolicyError } from './policy/errors.js';
export {
  type CommandPolicy,
  type Format,
  type LandlockPolicy,
  type PolicyInput,
  policySchema,
  type SbplPolicy,
  type SeccompPolicy,
  type SinglePolicy,
} from './policy/formats.js';
export type { Gap, LintFinding, Rule } from './policy/policy.js';
export { type FormatOptions, formatReport } from './report/format.js';
export { parseReport } from './report/parse.js';
export { reportSchema } from './report/schema.js';
export type { FieldsV1, ReportV1, StepReportV1, StoredReport } from './report/stored.js';
export type * from './report/types.js';
export { type Runner, type Specimen, specimenSchema } from './request/specimen.js';
export { workerPath } from './run/addon.js';
export { type Capabilities, capabilities, type FormatSupport } from './run/capabilities.js';
export { lint, predict } from './run/predict.js';
export {
  type BatchOptions,
  openSandbox,
  type Sandbox,
  SandboxError,
  type SandboxOptions,
} from './run/sandbox.js';
export type { SandboxState } from './run/state.js';
export { witness } from './run/witness.js';
export type { NodeType, PathAction, Protocol } from './specimen/access.js';
export {
  type Endpoint,
  type ExecOptions,
  type ProbeBuilders,
  type ProbeOptions,
  probe,
} from './specimen/probe.js';
export { querySchema, stepSchema } from './specimen/schema.js';
export type * from './specimen/types.js';
export type { Via } from './specimen/via.js';
export { assertPolicy, PolicyAssertionError } from './testing/assert.js';
export { type Fixture, fixture, type SymbolicLink, type Tree } from './testing/fixture.js';
export {
  type Listener,
  type ListenOptions,
  listen,
  type PortListener,
  type UnixListener,
} from './testing/listen.js';
export type { MatcherOptions } from './testing/matchers.js';
