import { shorten } from '../../../support/issues.js';
import { withSlash } from '../../../support/paths.js';
import { words } from '../../../support/words.js';
import { FS, listRightNames, NET, type Rights, SCOPE } from '../../landlock/rights.js';
import type { Gap } from '../../policy.js';
import { isStatement, type Judge } from '../decision/judge.js';
import { pathSubject, Subject } from '../decision/subject.js';
import {
  FORK,
  INBOUND,
  type Operation,
  operation,
  SIGNAL,
  SYSCTL_READ,
  SYSCTL_WRITE,
} from '../language/operations.js';
import type { Profile } from '../language/profile.js';
import { GOVERNED, isOverruled, SYSCTL_DIRECTORY, SYSCTLS } from './rights.js';

const LOWERED: readonly Operation[] = [...GOVERNED.keys(), SYSCTL_READ, SYSCTL_WRITE, SIGNAL, FORK];

/** The operations that are reported even where no rule names them, since programs on Linux make them too. */
const UNGOVERNED = words(`file-read-metadata file-read-xattr file-write-mode file-write-owner file-write-flags
  file-write-times file-write-xattr file-link mach-lookup`).map(operation);

/** What the profile denies, at least in places, and nothing here enforces. */
export function operationGaps(profile: Profile, judge: Judge, listenBanned: boolean): Gap[] {
  const gap = (asked: Operation, reason: string): Gap[] => {
    const ruling = judge.decide(asked, new Subject().ofWorker());
    if (ruling.outcome === 'allow') return [];
    const { rule } =
      (isStatement(ruling) ? ruling : judge.bearingOn(asked).find(({ outcome }) => outcome === 'deny')) ?? {};
    return [{ operation: asked.name, reason, ...(rule && { rule }) }];
  };
  const named = judge.named().filter((each) => !LOWERED.some((lowered) => each.covers(lowered)));
  const escapes = profile.statements.filter(({ modifiers }) =>
    modifiers.some((name) => /^no-(sandbox|profile)$/.test(name)),
  );
  return [
    ...[...new Set([...UNGOVERNED, ...named])].flatMap((each) => gap(each, 'Landlock does not govern it')),
    ...gap(operation('default'), 'it is enforced only for files, sockets, signals, sysctls, exec and fork'),
    ...(listenBanned ? [] : gap(INBOUND, 'Landlock governs bind, but neither listen nor accept')),
    ...escapes.map(({ rule }) => ({
      operation: 'process-exec*',
      reason: 'a child cannot leave the sandbox on Linux',
      rule,
    })),
    ...profile.missingImports.map(({ name, rule }) => ({
      operation: 'default',
      reason: `the import ${JSON.stringify(name)} is missing here, so what it could decide is denied`,
      rule,
    })),
  ];
}

/** Reading a sysctl is opening its file, so the one cannot be allowed without the other. */
export function sysctlGaps(judge: Judge): Gap[] {
  const files = pathSubject([withSlash(SYSCTL_DIRECTORY)], false).beneath();
  return [...SYSCTLS].flatMap(([onFile, onSysctl]) => {
    const opened =
      isOverruled(judge.decide(onFile, files.ofWorker())) &&
      judge.decide(onSysctl, new Subject().ofWorker()).outcome !== 'deny';
    const reason = `the files beneath ${SYSCTL_DIRECTORY} are granted wherever ${onSysctl.name} is allowed`;
    return opened ? [{ operation: onFile.name, reason }] : [];
  });
}

/** The rights that the profile restricts and this kernel does not know. */
export function abiGaps(dropped: Rights, abi: number): Gap[] {
  const names = [
    ...listRightNames(FS, dropped.fs),
    ...listRightNames(NET, dropped.net),
    ...listRightNames(SCOPE, dropped.scope),
  ];
  return names.map((name) => ({
    operation: name,
    reason: `Landlock ABI ${abi} cannot restrict it, so it stays allowed`,
  }));
}

/** What to say of a program that ran under these gaps, if any of them concerns files. */
export function describeFileGaps(gaps: readonly Gap[]): string | undefined {
  const [first, ...others] = gaps.filter(
    ({ operation: name, rule }) =>
      /^(file|process-exec)/.test(name) || name in FS || (name === 'default' && rule !== undefined),
  );
  if (!first) return undefined;
  const more = others.length > 0 ? `; report.enforcement.gaps lists ${others.length} more` : '';
  return `the program ran under a lowering that has file gaps, so the profile itself may treat it otherwise (${first.operation}: ${shorten(first.reason, 300)}${more})`;
}
