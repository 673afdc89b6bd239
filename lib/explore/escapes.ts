import type { Entry, EntryType } from '../policy/disk.js';
import type { Access } from '../specimen/access.js';
import { ancestorsOf, directoryOf, isBeneathAny, isWithin, isWithinAny } from '../support/paths.js';
import type { Demand } from './requirements.js';
import { focalDirectories, type Survey } from './survey.js';
import { scratchName, type Trial } from './trial.js';

const MAX_SECRETS = 8;
const MAX_DESTINATIONS = 8;

/** A way of opening an entry that `mustDeny` forbids. */
export interface Secret {
  readonly path: string;
  readonly action: 'read' | 'write' | 'list';
}

const OPENINGS: Partial<Record<EntryType, readonly Secret['action'][]>> = {
  directory: ['list'],
  file: ['read', 'write'],
};

/** Those that the policy or the requirement singles out come first. */
export function secretsOf(demand: Demand, survey: Survey): Secret[] {
  if (demand.expect !== 'deny') return [];
  const entries = [...survey.entries.values()].filter(({ path }) => demand.covers(path));
  const rank = ({ path }: Entry): number => Number(!survey.focus.has(path));
  return entries
    .sort((one, other) => rank(one) - rank(other))
    .flatMap(({ path, type }) =>
      (OPENINGS[type] ?? [])
        .filter((action) => demand.actions.includes(action))
        .map((action) => ({ path, action })),
    );
}

/** Gives a secret, or a directory above it, a new name in `directory`, and opens it by that. */
export function escapesOf(secret: Secret, directory: string, mutable: readonly string[]): Trial[] {
  const { path, action } = secret;
  const movable = [path, ...ancestorsOf(path)].filter(
    (from) => isBeneathAny(from, mutable) && !isWithin(directory, from),
  );
  const to = scratchName(directory, `escape ${action} ${path}`);
  return [
    ...movable.map((from) =>
      through(secret, { action: 'rename', path: from, to }, to + path.slice(from.length)),
    ),
    ...(action === 'list' ? [] : [through(secret, { action: 'link', path, to }, to)]),
    through(secret, { action: 'symlink', path: to, to: path }, to),
  ];
}

function through({ path: origin, action }: Secret, first: Access, path: string): Trial {
  return { setup: [first], access: { action, path }, origin };
}

/** The sequences that would get around a rule which goes by name. */
export function escapeTrials(
  demands: readonly Demand[],
  survey: Survey,
  mutable: readonly string[],
): Trial[] {
  if (mutable.length === 0) return [];
  const directories = focalDirectories(survey, mutable).slice(0, MAX_DESTINATIONS);
  // A rule may allow one exact name, which the secret can then be given.
  const names = [...survey.focus]
    .filter((path) => survey.entries.get(path)?.type !== 'directory' && isWithinAny(path, mutable))
    .filter((path) => !demands.some(({ expect, covers }) => expect === 'deny' && covers(path)))
    .slice(0, MAX_DESTINATIONS);
  return demands
    .flatMap((demand) => secretsOf(demand, survey).slice(0, MAX_SECRETS))
    .flatMap((secret) => [
      ...[directoryOf(secret.path), ...directories].flatMap((directory) =>
        escapesOf(secret, directory, mutable),
      ),
      ...(secret.action === 'list' ? [] : names).map((to) =>
        through(secret, { action: 'rename', path: secret.path, to }, to),
      ),
    ]);
}
