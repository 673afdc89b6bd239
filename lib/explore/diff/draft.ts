import type { Access } from '../../specimen/access.js';
import { toStep } from '../kernel/index.js';
import type { Change } from './types.js';

/** A change, with its example in the form that the kernel can be asked about. */
export interface Draft {
  readonly change: Change;
  readonly access: Access | undefined;
}

/** By default: newly allowed for certain, by no rule in particular. */
export function makeDraft(access: Access | undefined, fields: Partial<Change>): Draft {
  const change: Change = {
    probe: access ? toStep(access) : null,
    query: { operation: 'default', filter: { kind: 'none' } },
    before: 'deny',
    after: 'allow',
    doubt: null,
    when: null,
    modifier: null,
    confirmed: false,
    beforeRule: null,
    afterRule: null,
    actions: access ? [access.action] : [],
    operations: [],
    names: [],
    count: 1,
    ...fields,
  };
  // A loaded policy is cached, and the caller must not get at its rules.
  for (const key of ['beforeRule', 'afterRule'] as const) change[key] &&= { ...change[key] };
  return { change, access };
}
