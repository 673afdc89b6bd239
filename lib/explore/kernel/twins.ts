// A twin is an entry of our own that the model treats like one of the user's, and that is changed in its place.
import { basename } from 'node:path';
import { type Disk, join } from '../../policy/disk.js';
import type { Decision, Model, Rule } from '../../policy/policy.js';
import type { Access } from '../../specimen/access.js';
import { parentDirectory } from '../../support/paths.js';
import { followsLinks, type Trial } from './trial.js';

/** Trials and findings call every twin this. On disk, each trial gets a name that nothing else has. */
export const TWIN = 'policywitness-twin';

/** Whether a path is, or lies in, a twin that some call has on disk, and that may go at any moment. */
export const isLiveTwin = (path: string): boolean => /policywitness-[\da-f]{16}-\d+x/.test(path);

/** Gives the twins of a trial or of a report another name. */
export function renameTwins<Data>(data: Data, from: string, to: string): Data {
  return JSON.parse(JSON.stringify(data).replaceAll(from, to)) as Data;
}

/** Equal for the decisions of one rule. The text of an allow-list's denial names the path, so it is left out. */
export function ruleKey(rule: Rule | null | undefined): string {
  if (!rule) return '';
  const { layer, file, line, column, pointer, missing, text } = rule;
  return JSON.stringify([layer, file, line, column, pointer, missing ? null : text]);
}

const ADDITIONS: ReadonlySet<Access['action']> = new Set(['create', 'mkdir', 'symlink', 'mknod']);

/** A rule may go by the start of a name, by its end, or by all of it. */
const SPELLINGS: readonly ((name: string, mark: string) => string)[] = [
  (_, mark) => mark,
  (name, mark) => `${mark}-${name}`,
  (name, mark) => `${name}-${mark}`,
  (name, mark) => `${mark}/${name}`,
];

/**
 * An access to twins that the same rule decides in the same way. First comes the trial in which the sandbox
 * makes them itself, which anyone can replay, and then the one in which they are given.
 */
export function planTwinTrials(access: Access, disk: Disk, model: Pick<Model, 'predict'>): Trial[] {
  const decision = model.predict(access);
  if (!('path' in access) || !access.path.startsWith('/') || decision.outcome === 'unknown') return [];
  const { path, entry, parent } = disk.locate(access.path, followsLinks(access.action));
  const type = entry?.type ?? (access.action === 'list' || access.action === 'rmdir' ? 'directory' : 'file');
  if (type !== 'file' && type !== 'directory') return [];
  const adds = ADDITIONS.has(access.action) && !(access.action === 'create' && entry);

  for (const spell of SPELLINGS) {
    const twin = { ...access, path: join(parent.path, spell(basename(path), TWIN)) };
    if (twin.action === 'link' || twin.action === 'rename') {
      const destination = disk.locate(twin.to, false);
      twin.to = join(destination.parent.path, spell(basename(destination.path), `${TWIN}-to`));
    }
    if (!areAlike(decision, model.predict(twin))) continue;
    const holders = [twin.path, ...('to' in twin && twin.action !== 'symlink' ? [twin.to] : [])]
      .map(parentDirectory)
      .filter((directory) => directory.includes(TWIN));
    const given: NonNullable<Trial['given']> = [
      ...holders.map((holder) => ({ path: holder, type: 'directory' as const })),
      ...(adds ? [] : [{ path: twin.path, type }]),
    ];
    const setup = given.map(
      (made): Access => ({ action: made.type === 'file' ? 'create' : 'mkdir', path: made.path }),
    );
    const canMake = setup.every((step) => model.predict(step).outcome === 'allow');
    return [
      ...(canMake ? [{ setup, access: twin }] : []),
      ...(given.length ? [{ given, setup: [], access: twin }] : []),
    ];
  }
  return [];
}

export function areAlike(one: Decision, other: Decision): boolean {
  if (one.outcome === 'unknown' || other.outcome !== one.outcome) return false;
  return ruleKey(one.rule) === ruleKey(other.rule);
}
