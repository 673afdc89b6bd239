import { listFirst, shorten } from '../../../support/issues.js';
import type { LintFinding } from '../../policy.js';
import { PATH } from '../language/fields.js';
import { isText, listLeaves, type TextFilter } from '../language/filter.js';
import type { Profile } from '../language/profile.js';

/** A Mac has refused to compile a profile with about 1,600. */
const MANY_PATH_FILTERS = 1500;
const LISTED = 5;

/** Brackets alone are left out, since web frameworks name directories such as `[id]`. */
const PATTERN_SYNTAX = /[*?]|^\^|.\$$|\\\.|\[(\^|\w-\w)[^\]]*\]|\{[^{}]*,[^{}]*\}|\([^()]*\|[^()]*\)/;

export const looksLikePattern = ({ text }: TextFilter): boolean => PATTERN_SYNTAX.test(text);

function quoteTexts(leaves: readonly TextFilter[], change = (text: string): string => text): string {
  const texts = leaves.map(({ written }) => JSON.stringify(shorten(change(written), 200)));
  return listFirst([...new Set(texts)], LISTED);
}

/** Globs and regexes in filters that take their text as it stands. */
export function findLiteralPatterns({ statements }: Profile): LintFinding[] {
  return statements.flatMap(({ filter, outcome, rule }): LintFinding[] => {
    const leaves = listLeaves(filter).filter(isText).filter(looksLikePattern);
    const [first] = leaves;
    if (!first) return [];
    return [
      {
        code: 'literal-pattern',
        severity: outcome === 'deny' ? 'error' : 'warning',
        message: `${quoteTexts(leaves)} looks like a glob or a regex, but this filter compares it character by character`,
        rule,
        fix:
          first.field === PATH
            ? 'use subpath for a whole directory, or a regex such as (regex #"/\\.env$"); SBPL has no globs'
            : `use ${first.field.name}-prefix or ${first.field.name}-regex`,
      },
    ];
  });
}

export function findTrailingSlashes({ statements }: Profile): LintFinding[] {
  return statements.flatMap(({ filter, rule }): LintFinding[] => {
    const leaves = listLeaves(filter)
      .filter(isText)
      .filter(({ field, kind, written }) => field === PATH && kind !== 'prefix' && /.\/$/s.test(written));
    if (leaves.length === 0) return [];
    const effect = leaves.some(({ kind }) => kind === 'literal')
      ? 'no resolved path does, so a literal may match nothing'
      : 'recent releases of macOS ignore it, and older ones refuse the whole profile';
    return [
      {
        code: 'trailing-slash',
        severity: 'warning',
        message: `${quoteTexts(leaves)} has a trailing slash: ${effect}`,
        rule,
        fix: `write ${quoteTexts(leaves, (text) => text.slice(0, -1))}`,
      },
    ];
  });
}

/** The finding stands at the rule that passes the mark. */
export function findTooManyFilters({ statements }: Profile): LintFinding[] {
  let count = 0;
  let rule: LintFinding['rule'] | undefined;
  for (const statement of statements) {
    count += listLeaves(statement.filter).filter(({ field }) => field === PATH).length;
    if (count > MANY_PATH_FILTERS) rule ??= statement.rule;
  }
  if (!rule) return [];
  return [
    {
      code: 'too-many-filters',
      severity: 'warning',
      message: `the profile has ${count} path filters, and a Mac has refused to compile one with about 1,600`,
      rule,
      fix: 'name directories with subpath, or families of names with one regex, in place of each file',
    },
  ];
}
