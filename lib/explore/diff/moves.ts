// Landlock refuses a move between directories by which an entry would gain a right. So a right that is taken
// away at the destination can allow a move, although no single path is allowed anything new.
import { constants } from 'node:os';
import { type Disk, type DiskEntry, join } from '../../policy/disk.js';
import { Grants } from '../../policy/landlock/grants.js';
import { MAKE, removal } from '../../policy/landlock/model.js';
import { FILE_RIGHTS, FS } from '../../policy/landlock/rights.js';
import type { Ruleset } from '../../policy/landlock/ruleset.js';
import type { Decision, Rule } from '../../policy/policy.js';
import { ENTRY_TYPES } from '../../policy/sets/index.js';
import type { Access } from '../../specimen/access.js';
import { deriveQuery } from '../../specimen/queries.js';
import { isWellFormed } from '../kernel/index.js';
import { NEW_NAME } from './accesses.js';
import { type Draft, makeDraft } from './draft.js';
import type { ComparedPolicy, Sides } from './side.js';

const MAX_PLACES = 300;

/** One layer's rights at one place, or what it has there and on the directory that holds it. */
interface Standing {
  readonly handled: number;
  readonly own: number;
  readonly parent: number;
}

/** An entry that a rule names, or any other in a directory that one names. */
export interface MoveEnd {
  readonly path: string;
  readonly directory: DiskEntry;
  readonly type: DiskEntry['type'] | undefined;
  /** For each side, and each of its layers. */
  readonly standings: readonly (readonly Standing[])[];
}

export interface LayerGrants {
  readonly handled: number;
  readonly grants: Grants;
}

export const grantsRefer = ({ paths }: Ruleset): boolean => paths.some(({ access }) => access & FS.refer);

export function indexLayers(rulesets: readonly Ruleset[]): LayerGrants[] {
  return rulesets.map((ruleset) => ({ handled: ruleset.handledFs, grants: new Grants(ruleset) }));
}

export function listStandings(layers: readonly LayerGrants[], own: DiskEntry, parent: DiskEntry): Standing[] {
  return layers.map(({ handled, grants }) => ({
    handled,
    own: grants.granted(own),
    parent: grants.granted(parent),
  }));
}

/** The moves that one policy refuses for what they would gain, and the other allows. */
export function* findMoveChanges(sides: Sides): Generator<Draft | undefined> {
  const rulesets = sides.map(listRulesets);
  if (!rulesets.flat().some(grantsRefer)) return;
  const places = listPlaces(rulesets, sides[0].system.disk);
  // Rights that are the same on both sides decide every move alike.
  const changed = new Set(
    places.filter(({ standings: [was, is] }) => JSON.stringify(was) !== JSON.stringify(is)),
  );
  if (changed.size * places.length > MAX_PLACES ** 2) {
    yield makeDraft(undefined, {
      doubt: 'too many kinds of directory have refer to compare the moves between them',
    });
    return;
  }
  const destinations = places.filter(({ type }) => !type);
  const changedDestinations = destinations.filter((place) => changed.has(place));
  for (const from of places) {
    for (const to of changed.has(from) ? destinations : changedDestinations)
      yield compareMove(from, to, sides);
  }
}

function listRulesets({ stack, model }: ComparedPolicy): Ruleset[] {
  return model.parts.flatMap(
    (part, layer) => (stack.policies[layer]?.format === 'landlock' && (part.layers as Ruleset[])) || [],
  );
}

/** One place for each combination of rights. */
export function listPlaces(rulesets: readonly (readonly Ruleset[])[], disk: Disk): MoveEnd[] {
  const layers = rulesets.map(indexLayers);
  const places = new Map<string, MoveEnd>();
  const add = (path: string, type: MoveEnd['type'], own: DiskEntry, parent: DiskEntry): void => {
    const standings = layers.map((side) => listStandings(side, own, parent));
    const key = JSON.stringify([type, standings]);
    if (!places.has(key) && standings.some(canRefer))
      places.set(key, { path, directory: parent, type, standings });
  };
  const entries = [...rulesets.flat().flatMap(({ paths }) => paths.map(({ entry }) => entry)), disk.root];
  for (const entry of entries)
    if (entry.type === 'directory') add(join(entry.path, NEW_NAME), undefined, entry, entry);
  for (const entry of entries) if (entry.parent) add(entry.path, entry.type, entry, entry.parent);
  return [...places.values()];
}

function canRefer(layers: readonly Standing[]): boolean {
  return layers.every(({ handled }) => !handled) || layers.every(({ parent }) => parent & FS.refer);
}

/** `gains` if that is the only reason for refusing. */
export function judgeMove(
  from: readonly Standing[],
  to: readonly Standing[],
  type: DiskEntry['type'],
): 'allowed' | 'gains' | 'refused' {
  const lacks = (layers: readonly Standing[], right: number): boolean =>
    layers.some(({ handled, parent }) => handled & right & ~parent);
  // A directory cannot be linked, and anything else need not be removed.
  const removes = type === 'directory' && lacks(from, removal(type));
  if (removes || lacks(to, MAKE[type]) || !canRefer(from) || !canRefer(to)) return 'refused';
  const relevant = type === 'directory' ? -1 : FILE_RIGHTS;
  return from.some(({ own }, layer) => (to[layer] as Standing).parent & ~own & relevant)
    ? 'gains'
    : 'allowed';
}

function compareMove(from: MoveEnd, to: MoveEnd, sides: Sides): Draft | undefined {
  for (const type of from.type ? [from.type] : ENTRY_TYPES) {
    const [was, is] = sides.map((_, side) =>
      judgeMove(from.standings[side] ?? [], to.standings[side] ?? [], type),
    );
    if (was === is || was === 'refused' || is === 'refused') continue;
    return describeMove(from, to, type, is === 'allowed', sides);
  }
  return undefined;
}

function describeMove(
  from: MoveEnd,
  to: MoveEnd,
  type: DiskEntry['type'],
  widens: boolean,
  sides: Sides,
): Draft {
  const [before, after] = widens ? (['deny', 'allow'] as const) : (['allow', 'deny'] as const);
  const choices = (type === 'directory' ? (['rename'] as const) : (['rename', 'link'] as const)).map(
    (action) => {
      const access: Access = { action, path: from.path, to: to.path };
      return { access, decisions: sides.map(({ model }) => model.predict(access)) as [Decision, Decision] };
    },
  );
  const shown = choices.find(
    ({ access, decisions: [was, is] }) =>
      was.outcome === before && is.outcome === after && isWellFormed(access),
  );
  const { access, decisions } = shown ?? (choices[0] as (typeof choices)[number]);
  const gain: Rule = {
    text: `refer forbids moving a ${type} from ${from.path} to ${to.path}, where it would gain a right`,
  };
  const [refusal, permission] = widens ? decisions : decisions.toReversed();
  const rules = [
    refusal?.outcome === 'deny' && refusal.errno === constants.errno.EXDEV ? refusal.rule : gain,
    permission?.outcome === 'allow' ? permission.rule : null,
  ];
  const [beforeRule, afterRule] = widens ? rules : rules.toReversed();
  const alone = sides.every(({ stack }) => stack.policies.every(({ format }) => format === 'landlock'));
  return makeDraft(shown?.access, {
    query: deriveQuery(access),
    before,
    after,
    doubt:
      shown || alone ? null : 'another policy of the stack refuses this move, but perhaps not all like it',
    beforeRule: beforeRule ?? null,
    afterRule: afterRule ?? null,
    actions: [access.action],
    operations: ['refer'],
  });
}
