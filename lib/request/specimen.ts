import * as v from 'valibot';
import { MAX_MUTABLE, MAX_STEPS } from '../abi.js';
import { type PolicyInput, policySchema } from '../policy/formats.js';
import { stepSchema, testOverridesSchema } from '../specimen/schema.js';
import type { Step, TestOverrides } from '../specimen/types.js';
import { closedObject, oneOf } from '../support/issues.js';
import { integer, list, name, optional, path } from '../support/schema.js';

/** Which worker runs the plan. */
export interface Runner {
  /** Your own copy of the worker: one signed with your entitlements, or placed where your launcher can see it. */
  executable?: string | undefined;
  /** From the original macOS tool. `byoxpc` needs `executable`, since there is no XPC service. */
  mode?: 'standard' | 'byoxpc' | undefined;
  /** From the original macOS tool; unused. */
  id?: string | undefined;
  /** From the original macOS tool. It has no effect, and gets a warning. */
  service?: string | undefined;
  /** From the original macOS tool. It has no effect, and gets a warning. */
  required_entitlements?: readonly string[] | undefined;
}

/** A policy and the probes to try under it. Plain JSON data, but for a launcher's `wrap`. */
export interface Specimen {
  /** For editors. */
  $schema?: string | undefined;
  /** The version of this format, 1. */
  schema_version?: number | undefined;
  /** Echoed in the report. */
  specimen_id?: string | undefined;
  /** Echoed in the report. */
  run_kind?: string | undefined;
  /** The policy under test. */
  policy: PolicyInput;
  /** The steps, which run in order in one process. */
  probe_plan: readonly Step[];
  /** Directories beneath which probes may remove, rename and change what they did not create. */
  mutable?: readonly string[] | undefined;
  /** Which worker runs the plan. */
  runner?: Runner | undefined;
  /** Faults to inject. */
  _test_overrides?: TestOverrides | undefined;
}

/** Validates the shape of a specimen. `witness` also checks what each attempt means. */
export const specimenSchema: v.GenericSchema<Specimen> = closedObject({
  $schema: optional(v.string()),
  schema_version: optional(integer(0, 2 ** 31 - 1)),
  specimen_id: optional(name),
  run_kind: optional(name),
  policy: policySchema,
  probe_plan: list(stepSchema, MAX_STEPS, 'steps'),
  mutable: optional(list(path, MAX_MUTABLE, 'directories')),
  runner: optional(
    closedObject({
      executable: optional(path),
      mode: optional(oneOf(['standard', 'byoxpc'])),
      id: optional(name),
      service: optional(name),
      required_entitlements: optional(list(name, 1024, 'entitlements')),
    }),
  ),
  _test_overrides: optional(testOverridesSchema),
});
