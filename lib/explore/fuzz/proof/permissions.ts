import type { MountTable } from '../../../policy/command/mount-table.js';
import type { Model, Rule, System } from '../../../policy/policy.js';
import { ESCAPE } from '../../../policy/sbpl/sets/clauses.js';
import {
  actionTopic,
  and,
  combineOutcomes,
  EVERYTHING,
  type Language,
  NOTHING,
  not,
  type Outcomes,
  or,
  pathTopic,
  type Topic,
} from '../../../policy/sets/index.js';
import type { Stack, StackModel } from '../../../policy/stack.js';
import type { StackSets } from '../../../policy/stack-sets.js';
import { hidesFixture, listFixedOnMac } from '../../../routes/entries/fixed.js';
import { isFixed } from '../../../routes/entries/names.js';
import { predictRoute } from '../../../routes/index.js';
import type { RouteContext } from '../../../routes/route.js';
import type { Access } from '../../../specimen/access.js';
import type { Via } from '../../../specimen/via.js';
import { TWIN } from '../../kernel/index.js';
import { findMountedPaths } from './mounts.js';
import { type RequiredOperation, toAccess } from './operations.js';

/**
 * Whether a route depends on the path. The proofs follow those over whole sets of paths, and ask the list of
 * routes about the others. A new route must be given a place here.
 */
const GOES_BY_PATH: Readonly<Record<Via, boolean>> = {
  path: true,
  move: true,
  contents: true,
  replace: true,
  copy: true,
  descriptor: false,
  mount: false,
  process: false,
  proxy: false,
  call: false,
  mptcp: false,
  io_uring: false,
  '32-bit': false,
  arguments: false,
  'high-bits': false,
};
export const PATH_ROUTES = (Object.keys(GOES_BY_PATH) as Via[]).filter((via) => GOES_BY_PATH[via]);

export const NO_LAUNCHER_MODEL = 'only a model of the launcher could settle that';

/** What a program in the sandbox can do with one call, or with another call that does the same. */
export type Permission =
  | { readonly outcome: 'allow' | 'deny'; readonly rule: Rule; readonly via?: Via }
  | { readonly outcome: 'unknown'; readonly cause: string };

export interface PermissionSources {
  readonly stack: Stack;
  readonly model: StackModel<Model>;
  readonly system: System;
  /** The stack's seccomp filters by themselves. */
  readonly filters: RouteContext | undefined;
  /** Behind a launcher, if they can be read. */
  readonly mounts: MountTable | undefined;
}

/** The paths on which a sandbox permits each operation, whatever the formats of its policies are. */
export class Permissions {
  /** Behind a launcher, only the mounts are known. */
  readonly launched: boolean;
  /** Some rules go by a path's text, as SBPL's do, so that a file can be moved out of their reach. */
  readonly goesByName: boolean;
  /** Some rules are bound to the files that exist when the sandbox starts. A move gains nothing against those. */
  readonly bindsToFiles: boolean;
  readonly #sources: PermissionSources;
  readonly #sets: StackSets;
  readonly #known = new Map<string, Language>();

  constructor(sources: PermissionSources) {
    const { stack, system, model } = sources;
    const formats = stack.policies.map(({ format }) => format);
    this.#sources = sources;
    this.#sets = stack.sets(system);
    this.launched = formats.includes('command');
    this.goesByName = !this.launched && formats.includes('sbpl');
    this.bindsToFiles =
      this.launched ||
      model.parts.some(
        ({ layers = [] }, index) =>
          formats[index] === 'landlock' &&
          layers.some((layer) => layer.kind === 'landlock' && layer.handledFs),
      );
  }

  /** Where it is allowed, or may be. */
  possible(operation: RequiredOperation): Language {
    return this.#remember('possible', operation, () => {
      if (this.launched) return findMountedPaths(this.#sources.mounts, operation);
      if (this.#decideCall(operation, true) === 'deny') return NOTHING;
      return not(this.#sets.outcomes(toTopic(operation)).denied);
    });
  }

  /** The same for an entry that has been moved, and has taken along the rights that are bound to it. */
  possibleAfterMove(operation: RequiredOperation): Language {
    return this.possible(operation) === NOTHING ? NOTHING : this.possibleByName(operation);
  }

  /** Where the rules that go by name allow it, or may. */
  possibleByName(operation: RequiredOperation): Language {
    return this.#remember('possible by name', operation, () => not(this.#combine(operation, true).denied));
  }

  certainByName(operation: RequiredOperation): Language {
    return this.#remember('certain by name', operation, () => this.#combine(operation, true).allowed);
  }

  /** Where the rules that are bound to files allow it, or may. */
  possibleForFile(operation: RequiredOperation): Language {
    return not(this.#combine(operation, false).denied);
  }

  /** Where the direct call is allowed for certain. Behind a launcher: as far as the mounts go. */
  certain(operation: RequiredOperation): Language {
    return this.#remember('certain', operation, () => {
      if (this.launched) return this.possible(operation);
      const call = this.#decideCall(operation, false) === 'allow' ? EVERYTHING : NOTHING;
      return and([call, this.#sets.outcomes(toTopic(operation)).allowed]);
    });
  }

  /** The programs that a profile starts with no sandbox, or may. */
  get unconfined(): Language {
    const parts = this.#sets.parts.filter(
      (_, index) => this.goesByName && this.#sources.stack.policies[index]?.format === 'sbpl',
    );
    const lists = parts.flatMap((part) =>
      (part?.topics() ?? [])
        .filter(({ modifier }) => modifier === ESCAPE)
        .map((topic) => part?.decide(topic) ?? []),
    );
    return or(lists.map((list) => not(combineOutcomes(list).denied)));
  }

  /** The directories into and out of which entries may be moved. */
  get referable(): Language {
    return not(this.#sets.outcomes(pathTopic('refer', 'directory')).denied);
  }

  /** `byRoutes`: a refused call counts as allowed if another call does its job. */
  decide(access: Access, byRoutes = true): Permission {
    return this.launched
      ? { outcome: 'unknown', cause: NO_LAUNCHER_MODEL }
      : decide(access, this.#sources, byRoutes);
  }

  /** Whether no program can rename or replace a directory above `path`, whatever the policy says. */
  isFixed(directory: string, path: string): boolean {
    return hidesFixture(directory, path) || isFixed(directory, this.#sources);
  }

  /** What `isFixed` is sure of, for a search. */
  get fixed(): Language {
    return this.goesByName ? listFixedOnMac() : NOTHING;
  }

  /** No filter can read a path, so one stands for all. */
  #decideCall(operation: RequiredOperation, byRoutes: boolean): Permission['outcome'] {
    const { filters } = this.#sources;
    return filters ? decide(toAccess(operation, `/${TWIN}`), filters, byRoutes).outcome : 'allow';
  }

  #combine(operation: RequiredOperation, byName: boolean): Outcomes {
    const { policies } = this.#sources.stack;
    const parts = this.#sets.parts.filter((_, index) => (policies[index]?.format === 'sbpl') === byName);
    return combineOutcomes(parts.flatMap((part) => part?.decide(toTopic(operation)) ?? []));
  }

  #remember(kind: string, { action, type, makes }: RequiredOperation, build: () => Language): Language {
    const key = `${kind} ${action} ${type} ${makes}`;
    const language = this.#known.get(key) ?? build();
    this.#known.set(key, language);
    return language;
  }
}

function toTopic({ action, type, makes }: RequiredOperation): Topic {
  return actionTopic(makes ? 'create' : action, type);
}

function decide(access: Access, context: RouteContext, byRoutes: boolean): Permission {
  const decision = context.model.predict(access);
  if (decision.deadRule) {
    return {
      outcome: 'unknown',
      cause: `that hangs on ${decision.deadRule.text}, which never matches on a Mac`,
    };
  }
  if (decision.outcome !== 'deny' || !byRoutes) return decision;
  const route = predictRoute({ access, except: PATH_ROUTES }, context);
  if (!route) return decision;
  if (route.outcome === 'unknown') return { outcome: 'unknown', cause: route.description };
  return { outcome: 'allow', rule: decision.rule, via: route.via };
}
