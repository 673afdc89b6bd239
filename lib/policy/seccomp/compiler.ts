import type { Abi } from './abis.js';
import type { Condition } from './conditions.js';

/** The calls to libseccomp that build a filter. Actions and operators are libseccomp's numbers. */
export interface FilterRequest {
  readonly defaultAction: number;
  /** Besides the native one. */
  readonly abis: readonly Abi[];
  readonly rules: readonly {
    readonly name: string;
    readonly action: number;
    readonly conditions: readonly Condition[];
  }[];
}

/** What libseccomp made of a request. */
export type FilterReply = { readonly version: string } & (
  | {
      readonly program: Uint8Array;
      /** The calls that it cannot name, whose rules it left out. */
      readonly unknownNames: ReadonlySet<string>;
    }
  | {
      /** The index of the rule that was being added, if one was. */
      readonly rule: number | undefined;
      /** The name of the errno, unless libseccomp hung or crashed. */
      readonly code: string | undefined;
    }
);

/** Rejects with SandboxUnavailable where there is no libseccomp. */
export type FilterCompiler = (request: FilterRequest) => Promise<FilterReply>;
