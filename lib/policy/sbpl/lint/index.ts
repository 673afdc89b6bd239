import { shorten } from '../../../support/issues.js';
import { nearest } from '../../../support/suggest.js';
import type { LintFinding } from '../../policy.js';
import { Judge } from '../decision/judge.js';
import { match } from '../decision/match.js';
import { addressSubject, Subject } from '../decision/subject.js';
import { listAlternatives, listLeaves } from '../language/filter.js';
import { OUTBOUND, operation } from '../language/operations.js';
import type { Profile } from '../language/profile.js';
import { deadPaths } from './dead-path.js';
import { findLiteralPatterns, findTooManyFilters, findTrailingSlashes } from './path-text.js';
import { shadowedRules } from './shadowed-rule.js';

/** What is wrong with the rules that can be seen stays wrong whatever a missing import holds. */
function keepVisible(profile: Profile): Profile {
  return { ...profile, holes: [], statements: profile.statements.filter(({ standIn }) => !standIn) };
}

/** The findings that bear on every run. */
export function findWarnings(profile: Profile): LintFinding[] {
  const visible = keepVisible(profile);
  const judge = new Judge(visible);
  return [
    ...missingImports(profile),
    ...deadPaths(visible, judge),
    ...findLiteralPatterns(visible),
    ...unsupportedRegexes(visible),
    ...(profile.holes.length > 0 ? [] : findDeniedSyscalls(visible, judge)),
  ];
}

/** The other findings. `texts` are those of the profile and its imports. */
export function findMistakes(
  profile: Profile,
  params: readonly string[],
  texts: readonly string[],
): LintFinding[] {
  const visible = keepVisible(profile);
  const judge = new Judge(visible);
  return [
    ...shadowedRules(visible, judge),
    ...outboundLocalIp(visible),
    ...findTrailingSlashes(visible),
    ...findTooManyFilters(visible),
    ...unusedParams(profile, params, texts),
  ];
}

/** A helper that runs many times may make the same finding each time. */
export function inOrder(findings: readonly LintFinding[]): LintFinding[] {
  const unique = new Map(findings.map((finding) => [JSON.stringify(finding), finding]));
  return [...unique.values()].sort(
    ({ rule: left }, { rule: right }) =>
      (left.file ?? '').localeCompare(right.file ?? '') || (left.line ?? 0) - (right.line ?? 0),
  );
}

function missingImports({ missingImports }: Profile): LintFinding[] {
  return missingImports.map(({ name, rule, bounded }) => ({
    code: 'missing-import',
    severity: 'warning',
    message: `the import ${JSON.stringify(name)} is missing here, so ${bounded ? "what it may allow is unknown: system files, devices, sysctls and Apple's services" : 'every answer that it could change is unknown'}`,
    rule,
    fix: 'put a copy of it in a directory, and list that in import_paths',
  }));
}

function unsupportedRegexes({ statements }: Profile): LintFinding[] {
  return statements.flatMap(({ filter, rule, outcome }) =>
    listLeaves(filter).flatMap((leaf): LintFinding[] => {
      if (leaf.kind !== 'regex' || !leaf.pattern.unsupported) return [];
      const { source, unsupported } = leaf.pattern;
      return [
        {
          code: 'unsupported-regex',
          severity: outcome === 'deny' ? 'error' : 'warning',
          message: `the regex ${shorten(source, 200)} has ${unsupported}, which a Mac does not read in the usual way`,
          rule,
          fix: 'use only plain groups, |, *, +, ?, anchors, and brackets with any - first',
        },
      ];
    }),
  );
}

function findDeniedSyscalls({ version, declaration }: Profile, judge: Judge): LintFinding[] {
  const syscall = operation('syscall-unix');
  if (version === 1 || judge.decide(syscall, new Subject()).outcome !== 'deny') return [];
  return [
    {
      code: 'missing-syscalls',
      severity: 'error',
      message: `in version ${version}, default covers system calls too, and no rule allows syscall-unix, so on a Mac no program can run`,
      rule: declaration,
      fix: 'add (allow syscall*), allow the calls by syscall-number, or declare (version 1)',
    },
  ];
}

function outboundLocalIp({ statements }: Profile): LintFinding[] {
  return statements.flatMap(({ operations, filter, outcome, rule }): LintFinding[] => {
    if (!filter || !operations.some((each) => each.covers(OUTBOUND))) return [];
    const alternatives = listAlternatives(filter);
    const opens = (['tcp', 'udp'] as const).some((protocol) => {
      const far = addressSubject({ side: 'remote', protocol, family: 4, localhost: false, port: undefined });
      const matching = alternatives.filter((each) => match(each, OUTBOUND, far));
      // Beside a remote filter that matches as much, the local one is there for inbound traffic.
      return (
        matching.length > 0 && matching.every((each) => each.kind === 'address' && each.side === 'local')
      );
    });
    if (!opens) return [];
    return [
      {
        code: 'outbound-local-ip',
        severity: 'error',
        message: `on network-outbound, a local filter tests this end of the connection, so the rule ${outcome === 'allow' ? 'allows' : 'denies'} every destination`,
        rule,
        fix: 'use (remote ip "localhost:*") for network-outbound, and keep local for network-bind and network-inbound',
      },
    ];
  });
}

function unusedParams(profile: Profile, params: readonly string[], texts: readonly string[]): LintFinding[] {
  if (profile.holes.length > 0) return [];
  // A name that the text holds may be read on a branch that these params do not take.
  const unused = params.filter(
    (name) => !profile.askedParams.has(name) && !texts.some((text) => text.includes(`"${name}"`)),
  );
  const unset = [...profile.askedParams].filter((name) => !params.includes(name));
  return unused.map((name) => {
    const meant = nearest(name, unset);
    return {
      code: 'unused-param',
      severity: 'warning',
      message: `the param ${shorten(name)} is given, but the profile never reads it`,
      rule: profile.declaration,
      fix:
        meant === undefined
          ? 'remove it, or read it with param'
          : `rename it to ${meant}, which is read and not set`,
    };
  });
}
