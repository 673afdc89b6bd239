import type { MountTable } from '../../../policy/command/mount-table.js';
import { EVERYTHING, type Language, NOTHING, or, SearchLimit } from '../../../policy/sets/index.js';
import { printable } from '../../../support/terminal.js';
import { findLinkedFiles, findOtherNames, type LinkedFiles, selectLinkedFiles } from '../scope/hard-links.js';
import { ignoreCase } from '../scope/pattern.js';
import type { ParsedRequirement } from '../scope/requirements.js';
import { narrowScope, type Scope } from '../scope/scope.js';
import type { Scopes } from '../scope/scopes.js';
import type { Coverage, FileAction } from '../types.js';
import type { Breach } from './breach.js';
import { Evidence, type EvidenceContext } from './evidence.js';
import { isDisjoint } from './examples.js';
import { findLaterRisk } from './later-launches.js';
import { conflicts, listAllowanceChecks, withoutOwnNames } from './must-allow.js';
import {
  CREATES,
  explainUnconfined,
  findExposedPlaces,
  judgeEachName,
  listDenialChecks,
  listHardLinkChecks,
  listSharedOperations,
} from './must-deny.js';
import { listSamples } from './samples.js';

export interface ProverContext extends EvidenceContext {
  readonly requirements: readonly ParsedRequirement[];
  readonly scopes: Scopes;
  /** Where the other names of a file are looked for first. */
  readonly roots: readonly string[];
  readonly excluded: Language;
  readonly mounts: MountTable | undefined;
}

type Check = () => Breach[];

/** Proves requirements on the models, and holds the proofs to the kernel. */
export class Prover {
  /** How many accesses were put to the kernel. */
  asked = 0;
  /** What a proof does not speak for. */
  readonly limits = new Set<string>();
  readonly #context: ProverContext;
  readonly #linkedFiles = new Map<Scope, LinkedFiles>();

  constructor(context: ProverContext) {
    this.#context = context;
  }

  async prove(requirement: ParsedRequirement): Promise<Coverage> {
    const { scopes, mounts } = this.#context;
    const hidden = mounts && scopes.translate(requirement, mounts);
    const results: [FileAction, Evidence][] = [];
    for (const action of requirement.actions) {
      const scope = await this.#findScope(requirement, action);
      const evidence = new Evidence(requirement, action, scope, this.#context);
      if (hidden) evidence.doubts.push(hidden);
      if (scope.excluded !== NOTHING && scope.entries.length === 0 && isDisjoint(scope.language)) {
        evidence.doubts.push('nothing is left of it once exclude and mustDeny are taken out');
      }
      await this.#proveAction(requirement, action, scope, evidence);
      if (requirement.expect === 'deny') await this.#lookBeyondRules(requirement, scope, evidence);
      this.asked += evidence.asked;
      results.push([action, evidence]);
    }
    const unproved = results.filter(([, { reason }]) => reason !== undefined);
    return {
      requirement: requirement.name,
      target: requirement.target,
      proved: unproved.length === 0,
      unprovedActions: unproved.map(([action]) => action),
      reason: printable([...new Set(unproved.map(([, { reason }]) => reason))].join('; ')) || null,
      conclusive: results.reduce((sum, [, { conclusive }]) => sum + conclusive, 0),
      untestedActions: results.filter(([, { conclusive }]) => conclusive === 0).map(([action]) => action),
    };
  }

  async #lookBeyondRules({ name }: ParsedRequirement, scope: Scope, evidence: Evidence): Promise<void> {
    const look = (): Breach[] => {
      const unconfined = explainUnconfined(this.#context);
      if (unconfined) evidence.doubts.push(unconfined);
      const risk = evidence.reason === undefined && findLaterRisk(scope, this.#context);
      if (risk) this.limits.add(`${name} holds for one launch only: ${risk}`);
      return [];
    };
    await this.#run([look], evidence, () => {});
  }

  /** Where the two overlap, `mustDeny` wins. */
  async #findScope(requirement: ParsedRequirement, action: FileAction): Promise<Scope> {
    const { scopes, permissions, requirements } = this.#context;
    const scope = await scopes.find(requirement, action, permissions.bindsToFiles);
    if (requirement.expect === 'deny') return scope;
    const forbidden: Language[] = [];
    for (const other of requirements.filter(({ expect }) => expect === 'deny')) {
      for (const denied of other.actions.filter((each) => conflicts(each, action))) {
        forbidden.push((await scopes.find(other, denied, permissions.bindsToFiles)).language);
      }
    }
    const removed = permissions.goesByName ? ignoreCase(or([...forbidden, scope.excluded])) : or(forbidden);
    return withoutOwnNames(narrowScope(scope, removed), action);
  }

  async #proveAction(
    requirement: ParsedRequirement,
    action: FileAction,
    scope: Scope,
    evidence: Evidence,
  ): Promise<void> {
    const context = this.#context;
    const { launched } = context.permissions;
    const denies = requirement.expect === 'deny';
    const examine = (): Promise<void> => {
      const samples = listSamples(scope, action, !denies, context);
      return evidence.examine(
        denies ? samples : samples.map((access) => context.scopes.toTyped(requirement, access)),
      );
    };
    // Behind a launcher, the kernel's verdicts name a cause better than the mounts do.
    if (launched) await examine();
    const listChecks = denies ? listDenialChecks : listAllowanceChecks;
    await this.#search(scope, action, evidence, (each) => listChecks(each, action, context));
    if (evidence.violations.length > 0) return;
    if (denies) await this.#searchHardLinks(scope, action, evidence);
    // What lies there could be a link that leads out. For `mustAllow`, the sets speak for it.
    if (denies || launched || scope.existingOnly)
      evidence.doubts.push(...scope.unseen.slice(0, 1).map(suggestExcluding));
    if (!launched && evidence.violations.length === 0) await examine();
  }

  /** A glob that matches nothing is more likely a mistake than a success, so it must hold for every path then. */
  async #search(
    scope: Scope,
    action: FileAction,
    evidence: Evidence,
    listChecks: (scope: Scope) => Check[],
  ): Promise<void> {
    await this.#run(listChecks(scope), evidence, (breaches) => evidence.weigh(breaches));
    if (!scope.existingOnly || scope.entries.length > 0 || CREATES.includes(action)) return;
    await this.#run(listChecks({ ...scope, existingOnly: false }), evidence, (breaches) => {
      if (breaches.length > 0)
        evidence.doubts.push(
          'nothing on disk matches it, and the policy would not hold for a new file that does',
        );
    });
  }

  async #searchHardLinks(scope: Scope, action: FileAction, evidence: Evidence): Promise<void> {
    const context = this.#context;
    const operations = listSharedOperations(action);
    if (operations.length === 0) return;
    const linked = this.#linkedFiles.get(scope) ?? (await findLinkedFiles(scope, context.budget));
    this.#linkedFiles.set(scope, linked);
    evidence.doubts.push(...linked.unseen.slice(0, 1).map(suggestExcluding));
    if (linked.files.size === 0) return;
    const names = await findOtherNames(linked, findExposedPlaces(operations, context), context);
    evidence.doubts.push(...names.unseen.map(suggestExcluding));
    await this.#run(listHardLinkChecks(names, action, context), evidence, (breaches) =>
      evidence.weigh(breaches),
    );

    // A Landlock rule on a file holds for all its names, of which the sets know one.
    if (!context.permissions.bindsToFiles || context.permissions.launched || evidence.violations.length > 0)
      return;
    const granted = selectLinkedFiles(linked, context.rulePaths);
    const others = await findOtherNames(granted, EVERYTHING, context);
    evidence.doubts.push(...others.unseen.map(suggestExcluding));
    const covered = [...granted.files.values()].flatMap((file) => [...file.names].map((path) => ({ path })));
    await evidence.weigh(judgeEachName([...covered, ...others.entries], action, context));
  }

  /** Stops at the first violation. A search that reaches its limit is a doubt. */
  async #run(
    checks: readonly Check[],
    evidence: Evidence,
    weigh: (breaches: Breach[]) => unknown,
  ): Promise<void> {
    for (const check of checks) {
      if (evidence.violations.length > 0) return;
      await this.#context.budget.checkpoint('fuzz: proving');
      try {
        await weigh(check());
      } catch (error) {
        if (!(error instanceof SearchLimit)) throw error;
        evidence.doubts.push('the rules are too intricate to search within the limit');
      }
    }
  }
}

const suggestExcluding = (unseen: string): string => `${unseen}; list it in exclude to give it up`;
