import { shorten } from '../../../support/issues.js';
import { parentDirectory, withSlash } from '../../../support/paths.js';
import { describePlace } from '../../errors.js';
import type { LintFinding } from '../../policy.js';
import { isStatement, type Judge } from '../decision/judge.js';
import { addressSubject, namedSubject, pathSubject, Subject } from '../decision/subject.js';
import { PATH } from '../language/fields.js';
import {
  type Filter,
  findBounds,
  findStem,
  isCombination,
  listAlternatives,
  listLeaves,
  readText,
} from '../language/filter.js';
import { BIND, type Operation, READ_METADATA } from '../language/operations.js';
import type { Profile, Statement } from '../language/profile.js';
import { isCanonical } from '../paths.js';

/** Rules that lose, everywhere that one of their filters matches, to a rule that says the opposite. */
export function shadowedRules({ statements }: Profile, judge: Judge): LintFinding[] {
  const named = judge.named();
  const excepting = new Set(statements.filter(({ filter }) => filter && hasException(filter)));
  return statements.flatMap((loser) => {
    for (const own of loser.operations) {
      // A narrower name counts only against a filtered deny: the rest is how exceptions are meant to be written.
      const narrower =
        loser.outcome === 'deny' && loser.filter ? named.filter((each) => isNarrower(each, own)) : [];
      for (const filter of loser.filter ? listAlternatives(loser.filter) : [undefined]) {
        for (const operation of [own, ...narrower]) {
          const rulings = listSamples(filter).map((subject) => judge.decide(operation, subject.ofWorker()));
          const winner = rulings.at(-1);
          if (!winner || !isStatement(winner) || winner.outcome === loser.outcome) continue;
          if (rulings.some(({ outcome }) => outcome !== winner.outcome) || excepting.has(winner)) continue;
          if (outranks(winner, loser, operation, own, filter))
            return [finding(loser, winner, operation, own, filter)];
        }
      }
    }
    return [];
  });
}

/** Profiles keep metadata readable on purpose, and bind is no mere kind of inbound traffic. */
function isNarrower(operation: Operation, own: Operation): boolean {
  return operation !== own && own.covers(operation) && operation !== READ_METADATA && operation !== BIND;
}

function hasException(filter: Filter): boolean {
  return isCombination(filter) && (filter.kind === 'none' || filter.filters.some(hasException));
}

function outranks(
  winner: Statement,
  loser: Statement,
  operation: Operation,
  own: Operation,
  filter?: Filter,
): boolean {
  if (!winner.operations.includes(operation)) return false;
  if (operation === own)
    return winner.order > loser.order && Boolean(winner.filter) === Boolean(loser.filter);
  // A later rule that reopens one operation on the very same path was written to do that.
  const stem = filter && findStem(filter);
  return winner.order < loser.order || !listLeaves(winner.filter).some((leaf) => findStem(leaf) === stem);
}

/** Subjects that between them stand for everything that the filter matches, or none if that cannot be done. */
function listSamples(filter: Filter | undefined): Subject[] {
  if (!filter) return [new Subject()];
  if (filter.kind === 'address') {
    return [addressSubject({ ...filter, localhost: filter.localhost || undefined })];
  }
  const bounds = findBounds(filter);
  const leaf = bounds?.length === 1 ? bounds[0] : undefined;
  const stem = leaf && findStem(leaf);
  if (!leaf || stem === undefined) return [];
  if (leaf.field !== PATH) return leaf.kind === 'literal' ? [namedSubject(leaf.field, stem)] : [];
  const whole = leaf.kind === 'literal' || leaf.kind === 'subpath';
  const path = whole ? stem : parentDirectory(stem);
  if (!stem.startsWith('/') || !isCanonical(path)) return [];
  const beneath = leaf.kind === 'literal' ? [] : [pathSubject([withSlash(path)], true).beneath()];
  return [...(whole ? [pathSubject([path], true)] : []), ...beneath];
}

function finding(
  loser: Statement,
  winner: Statement,
  operation: Operation,
  own: Operation,
  filter?: Filter,
): LintFinding {
  const [leaf] = (filter && findBounds(filter)) ?? [];
  const target = leaf ? ` on ${shorten(readText(leaf), 200)}` : '';
  const place = describePlace(winner.rule);
  const why =
    operation === own
      ? 'comes later, and the last rule that matches wins'
      : `names ${operation.name}, which outranks ${own.name} in any order`;
  return {
    code: 'shadowed-rule',
    severity: loser.outcome === 'deny' ? 'error' : 'warning',
    message: `this ${loser.outcome} of ${operation.name}${target} has no effect: the ${winner.outcome} at ${place} ${why}`,
    rule: loser.rule,
    fix:
      operation === own
        ? `move this rule after the one at ${place}, or remove it`
        : `name ${operation.name} in this rule too, and put it after the one at ${place}`,
  };
}
