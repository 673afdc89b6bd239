import { shorten } from '../../support/issues.js';
import { currentDirectory, isWithin } from '../../support/paths.js';
import { describePlace } from '../errors.js';
import type { Rule } from '../policy.js';
import { PATH } from './language/fields.js';
import { isText, type Leaf, mapLeaves } from './language/filter.js';
import { Pattern } from './language/pattern.js';
import type { Profile } from './language/profile.js';
import { type Branches, isDot, type Term } from './language/regex-syntax.js';
import { LINKED_DIRECTORIES, spellAsOnMac } from './paths.js';

/** What `fixture()` calls its directories, as a name or within a path. */
export const FIXTURE_NAME = /(^|\/)policywitness-[A-Za-z\d]{6}(\/|$)/;
const PRIVATE = Array.from('/private', (text): Term => ({ kind: 'character', text, repeat: '' }));

/** Whether a path beneath /etc, /tmp or /var is one that a test on a Mac would have been given resolved. */
export type IsResolved = (path: string) => boolean;

/** The working directory, if it lies beneath /etc, /tmp or /var. On a Mac it never does. */
export function findLinkedWorkingDirectory(): string | undefined {
  const directory = currentDirectory() ?? '/';
  return spellAsOnMac(directory) === directory || LINKED_DIRECTORIES.includes(directory)
    ? undefined
    : directory;
}

/** On a Mac, `fixture()` and `process.cwd()` give paths beneath /private, so a short one is a real mistake there. */
export function resolvedBeneath(workingDirectory: string | undefined): IsResolved {
  if (process.platform === 'darwin') return () => false;
  return (path) =>
    spellAsOnMac(path) !== path &&
    (FIXTURE_NAME.test(path) || (workingDirectory !== undefined && isWithin(path, workingDirectory)));
}

/** The profile as the same test would have written it on a Mac. Whatever is left beneath the three links is dead. */
export function resolveRules(profile: Profile, isResolved: IsResolved): Profile {
  const resolveLeaf = (leaf: Leaf): Leaf => {
    if (leaf.field !== PATH) return leaf;
    if (isText(leaf) && isResolved(leaf.text))
      return { ...leaf, text: `/private${leaf.text}`, folded: `/private${leaf.folded}` };
    if (leaf.kind !== 'regex') return leaf;
    const { source, branches, unsupported } = leaf.pattern;
    const resolved = resolveBranches(branches, false, isResolved);
    if (resolved === branches) return leaf;
    return { ...leaf, pattern: new Pattern(source, { branches: resolved, unsupported }) };
  };
  const statements = profile.statements.map((statement) => {
    const filter = statement.filter && mapLeaves(statement.filter, resolveLeaf);
    return filter === statement.filter ? statement : { ...statement, filter };
  });
  return { ...profile, statements };
}

/** `anchored`: the branches start where the path does. */
function resolveBranches(branches: Branches, anchored: boolean, isResolved: IsResolved): Branches {
  const resolved = branches.map((terms) => {
    const start = terms[0]?.kind === 'start' && terms[0].repeat === '' ? 1 : 0;
    const atRoot = anchored || start === 1;
    if (atRoot && isResolved(readLeadingText(terms.slice(start))))
      return terms.toSpliced(start, 0, ...PRIVATE);
    const first = terms[start];
    if (first?.kind !== 'group' || first.repeat !== '') return terms;
    const inner = resolveBranches(first.branches, atRoot, isResolved);
    return inner === first.branches ? terms : terms.with(start, { ...first, branches: inner });
  });
  return resolved.every((terms, at) => terms === branches[at]) ? branches : resolved;
}

/** People paste a directory into a regex without quoting its dots. */
function readLeadingText(terms: readonly Term[]): string {
  let text = '';
  for (const term of terms) {
    if (term.repeat !== '' || (term.kind !== 'character' && !isDot(term))) break;
    text += term.kind === 'character' ? term.text : '.';
  }
  return text;
}

/** Why a step whose answer hangs on this rule meets no expectation. */
export function explainDeadRule(rule: Rule): string {
  const text = shorten(rule.text.replace(/\s+/g, ' '), 200);
  return `the answer hangs on ${text} at ${describePlace(rule)}, which is dead on a Mac: /tmp, /var and /etc are links into /private, and a path is resolved before it is matched`;
}
