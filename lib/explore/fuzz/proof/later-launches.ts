// A proof is about one launch. Landlock rules and mounts are bound afresh at the next, to whatever a path names then.
import { matches } from '../../../policy/sets/index.js';
import { listAncestors } from '../../../support/paths.js';
import { listPlaces, type Scope } from '../scope/scope.js';
import type { ProofContext } from './breach.js';
import { making } from './operations.js';
import { findRenaming, planVacating } from './places.js';

/** What a program can do now that a later launch would not withstand, as a clause. */
export function findLaterRisk(scope: Scope, context: ProofContext): string | undefined {
  const { permissions, rulePaths } = context;
  if (!permissions.bindsToFiles) return undefined;
  if (permissions.launched) {
    const above = new Set(listPlaces(scope).flatMap(({ base }) => listAncestors(base)));
    const moved = [...above].find((directory) => findRenaming(directory, 'directory', context));
    return moved && `a program can rename ${moved}, and the next launch would not find the files to protect`;
  }
  const linkable = permissions.possible(making('symlink', 'symlink'));
  const replaced = [...rulePaths].find(
    (path) => matches(linkable, path) && planVacating(path, path, context),
  );
  return (
    replaced &&
    `a program can put a symbolic link at ${replaced}, and the next launch would grant where it leads`
  );
}
