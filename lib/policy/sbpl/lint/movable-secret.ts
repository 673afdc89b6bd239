import { shorten } from '../../../support/issues.js';
import { ancestorsOf, directoryOf, withSlash } from '../../../support/paths.js';
import { describePlace } from '../../errors.js';
import type { LintFinding } from '../../policy.js';
import type { Judge, Ruling } from '../decision/judge.js';
import { pathSubject } from '../decision/subject.js';
import { examplesOf, subpathsOf } from '../edges.js';
import { boundsOf, leavesOf } from '../language/filter.js';
import { CREATE, type Operation, READ_DATA, UNLINK } from '../language/operations.js';

const MAX_DESTINATIONS = 16;
const NEW_NAME = 'moved';

/** Directories that no ordinary user can rename, whatever a profile allows. */
const FIXED = /^(\/private)?(\/[^/]*|\/(Users|home|var|Library|System|usr|Volumes)\/[^/]+)$/i;

/** Paths that may not be read, but may be renamed to somewhere that may. */
export function movableSecrets(judge: Judge): LintFinding[] {
  const decide = (operation: Operation, path: string): Ruling =>
    judge.decide(operation, pathSubject([path], true).ofWorker());
  const allows = (operation: Operation, path: string): boolean => decide(operation, path).outcome === 'allow';
  const writers = judge.bearingOn(CREATE).filter(({ outcome }) => outcome === 'allow');
  const writable = subpathsOf(writers.flatMap(({ filter }) => leavesOf(filter))).slice(0, MAX_DESTINATIONS);

  function escapeOf(secret: string): { from: string; to: string; mover: Ruling } | undefined {
    for (const from of [secret, ...ancestorsOf(secret).filter((path) => !FIXED.test(path))]) {
      const mover = decide(UNLINK, from);
      if (mover.outcome !== 'allow') continue;
      const to = [directoryOf(from), ...writable]
        .map((directory) => withSlash(directory) + NEW_NAME)
        .find(
          (path) =>
            !path.startsWith(withSlash(from)) &&
            allows(CREATE, path) &&
            allows(READ_DATA, path + secret.slice(from.length)),
        );
      if (to !== undefined) return { from, to, mover };
    }
    return undefined;
  }

  return [...new Set(judge.bearingOn(READ_DATA))].flatMap((statement): LintFinding[] => {
    if (statement.outcome !== 'deny' || !statement.filter) return [];
    for (const leaf of boundsOf(statement.filter) ?? []) {
      for (const example of examplesOf(leaf, writable)) {
        const secret =
          leaf.kind === 'subpath' && FIXED.test(example) ? `${withSlash(example)}x/file` : example;
        const found = decide(READ_DATA, secret) === statement ? escapeOf(secret) : undefined;
        if (!found || found.mover.outcome === 'unknown') continue;
        const [from, to] = [shorten(found.from, 200), shorten(found.to, 200)];
        return [
          {
            code: 'movable-secret',
            severity: 'warning',
            message: `${shorten(secret, 200)} may not be read, but the rule at ${describePlace(found.mover.rule)} lets ${from} be renamed to ${to}, where it may`,
            rule: statement.rule,
            fix: `deny file-write-unlink on ${found.from === secret ? 'the same paths' : from}, and on each writable directory above`,
          },
        ];
      }
    }
    return [];
  });
}
