import { posix } from 'node:path';
import { shorten } from '../../../support/issues.js';
import { parentDirectory } from '../../../support/paths.js';
import type { LintFinding } from '../../policy.js';
import { derive, findStems, NOTHING } from '../../sets/index.js';
import { isStatement, type Judge } from '../decision/judge.js';
import { match } from '../decision/match.js';
import { pathSubject } from '../decision/subject.js';
import { PATH } from '../language/fields.js';
import { findStem, isText, type Leaf, listAlternatives, listLeaves, readText } from '../language/filter.js';
import { type Operation, operation, READ_METADATA } from '../language/operations.js';
import type { Profile, Statement } from '../language/profile.js';
import { isCanonical, LINKED_DIRECTORIES, longSpelling } from '../paths.js';
import { looksLikePattern } from './path-text.js';

/** Filters that no resolved path can match on a Mac. */
export function deadPaths({ statements }: Profile, judge: Judge): LintFinding[] {
  const written = new Set(
    statements.flatMap((statement) =>
      pathLeaves(statement).flatMap((leaf) =>
        statement.operations.map((operation) => makeKey(statement, operation, leaf)),
      ),
    ),
  );
  return statements.flatMap((statement) => {
    const alternatives = new Set(statement.filter && listAlternatives(statement.filter));
    const hasTwin = (leaf: Leaf): boolean =>
      statement.operations.every(
        (operation) =>
          written.has(makeKey(statement, operation, leaf).replace('/', '/private/')) ||
          (alternatives.has(leaf) &&
            listShortStems(leaf).every((stem) => isCovered(statement, operation, leaf.kind, stem, judge))),
      );
    const leaves = pathLeaves(statement);
    const short = leaves.filter(
      (leaf) => listShortStems(leaf).length > 0 && !onlyCrossesLink(statement, leaf) && !hasTwin(leaf),
    );
    const malformed = leaves.filter(isMalformed).map(readText);
    return [...shortFindings(statement, short), ...malformedFindings(statement, malformed)];
  });
}

const pathLeaves = ({ filter }: Statement): Leaf[] =>
  listLeaves(filter).filter(({ field }) => field === PATH);
const makeKey = ({ outcome }: Statement, { name }: Operation, leaf: Leaf): string =>
  `${outcome} ${name} ${leaf.kind} ${isText(leaf) ? leaf.text : readText(leaf)}`;

/** A filter on the link itself is alive: crossing the link needs its metadata. */
function listShortStems(leaf: Leaf): string[] {
  const stem = findStem(leaf) ?? '';
  if (longSpelling(stem) !== undefined)
    return leaf.kind === 'literal' && LINKED_DIRECTORIES.includes(stem) ? [] : [stem];
  if (leaf.kind !== 'regex' || !/etc|tmp|var/.test(leaf.pattern.source)) return [];
  // A regex may offer several starts, as ^/(tmp|var)/ does.
  const language = leaf.pattern.language(true);
  return findStems(language).filter((each) => {
    const long = longSpelling(each);
    return long !== undefined && derive(language, long) === NOTHING;
  });
}

const ON_LINKS = [READ_METADATA, operation('file-test-existence')];

function matchesLink(leaf: Leaf): boolean {
  return LINKED_DIRECTORIES.some((link) => match(leaf, READ_METADATA, pathSubject([link], true)));
}

/** `(allow file-read-metadata (subpath "/var"))` is there to let programs cross the link, and does. */
function onlyCrossesLink({ outcome, operations }: Statement, leaf: Leaf): boolean {
  return outcome === 'allow' && operations.every((each) => ON_LINKS.includes(each)) && matchesLink(leaf);
}

/** Whether another filter already gives the long spelling the same answer. */
function isCovered(
  { outcome }: Statement,
  operation: Operation,
  kind: Leaf['kind'],
  stem: string,
  judge: Judge,
): boolean {
  const long = `/private${stem}`;
  const subject =
    kind === 'literal'
      ? pathSubject([long], true)
      : pathSubject([`${kind === 'subpath' ? long : parentDirectory(long)}/`], true).beneath();
  const ruling = judge.decide(operation, subject.ofWorker());
  // An allow that no statement made is that of an operation which is open to begin with.
  return (
    ruling.outcome === outcome && (isStatement(ruling) ? ruling.filter !== undefined : outcome === 'allow')
  );
}

function isMalformed(leaf: Leaf): boolean {
  if (!isText(leaf) || looksLikePattern(leaf)) return false;
  return leaf.kind === 'prefix' ? leaf.text !== '' && !isCanonical(`${leaf.text}x`) : !isCanonical(leaf.text);
}

function finding({ outcome, rule }: Statement, message: string, fix: string): LintFinding[] {
  return [{ code: 'dead-path', severity: outcome === 'deny' ? 'error' : 'warning', message, rule, fix }];
}

const listed = (paths: readonly string[]): string => shorten([...new Set(paths)].join(', '), 300);

function shortFindings(statement: Statement, leaves: readonly Leaf[]): LintFinding[] {
  if (leaves.length === 0) return [];
  const paths = leaves.flatMap(listShortStems);
  const long = listed(paths.map((path) => `/private${path}`));
  const onLink = leaves.some(matchesLink);
  const needed =
    onLink &&
    statement.outcome === 'allow' &&
    statement.operations.some((each) => each.covers(READ_METADATA));
  return finding(
    statement,
    `on a Mac this rule never applies ${onLink ? 'beneath' : 'to'} ${listed(paths)}: /etc, /tmp and /var are links into /private, and a path is resolved before it is matched`,
    needed
      ? `add ${long}, which works on Linux too, and keep the short path, which lets programs cross the link`
      : `write ${long}, which works on Linux too`,
  );
}

function malformedFindings(statement: Statement, paths: readonly string[]): LintFinding[] {
  if (paths.length === 0) return [];
  return finding(
    statement,
    `this rule never applies to ${listed(paths.map((path) => JSON.stringify(path)))}: a filter is compared as written with an absolute, resolved path`,
    paths.every((path) => path.startsWith('/'))
      ? `write ${listed(paths.map((path) => posix.resolve(path)))}`
      : 'write the absolute path, or pass it as a param; neither ~ nor $HOME is expanded',
  );
}
