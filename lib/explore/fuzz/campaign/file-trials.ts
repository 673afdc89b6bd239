import { basename } from 'node:path';
import { type Disk, type DiskEntry, join } from '../../../policy/disk.js';
import type { Access } from '../../../specimen/access.js';
import { isWithinAny, parentDirectory } from '../../../support/paths.js';
import { single, type Trial, TWIN } from '../../kernel/index.js';
import type { Survey } from './survey.js';

const MAX_CHANGED_DIRECTORIES = 24;
const MAX_CROSSED_DIRECTORIES = 8;

/** Opens whatever is at a path, in each way that suits it. */
export function listOpenings(path: string, disk: Disk): Trial[] {
  const actions =
    disk.locate(path).entry?.type === 'directory' ? (['list'] as const) : (['read', 'write'] as const);
  return actions.map((action) => single({ action, path }));
}

function listSpellings(path: string): string[] {
  const [directory, name] = [parentDirectory(path), basename(path)];
  if (!name) return ['//', '/.'];
  const detour = directory === '/' ? '/..' : `${directory}/../${basename(directory)}`;
  return [join(directory, `./${name}`), `${directory}//${name}`, `${detour}/${name}`];
}

function afterCreating(access: Access & { path: string }): Trial {
  return { setup: [{ action: 'create', path: access.path }], access };
}

/** Makes each kind of entry at a twin's name, and does everything to it. */
export function listChanges(path: string): Trial[] {
  return [
    single({ action: 'create', path }),
    single({ action: 'mkdir', path }),
    single({ action: 'symlink', path, to: `${TWIN}-target` }),
    ...(['read', 'write', 'unlink', 'truncate', 'chmod'] as const).map((action) =>
      afterCreating({ action, path }),
    ),
    { setup: [{ action: 'mkdir', path }], access: { action: 'rmdir', path } },
  ];
}

/** Moves and links a twin from one directory to another. */
export function listCrossings(from: string, to: string): Trial[] {
  return (['rename', 'link'] as const).map((action) =>
    afterCreating({ action, path: join(from, TWIN), to: join(to, `${TWIN}-to`) }),
  );
}

/** The surveyed directories in which twins may be made; those that a rule or an option names come first. */
export function listMutableDirectories({ entries, focus }: Survey, mutable: readonly string[]): string[] {
  return [...new Set([...focus, ...entries.keys()])].filter(
    (path) => entries.get(path)?.type === 'directory' && isWithinAny(path, mutable),
  );
}

function listEntryTrials({ path, type }: DiskEntry, survey: Survey): Trial[] {
  const target = type === 'symlink' ? survey.disk.locate(path).entry : undefined;
  const name = target?.type === 'directory' ? survey.findFileIn(target) : undefined;
  return [path, ...(name ? [join(path, name)] : [])].flatMap((each) => listOpenings(each, survey.disk));
}

/** Both sides of every edge, and then every entry. Not every one is harmless. */
export function listFileTrials(survey: Survey, mutable: readonly string[]): Trial[] {
  const { disk, focus, entries } = survey;
  const directories = listMutableDirectories(survey, mutable).slice(0, MAX_CHANGED_DIRECTORIES);
  const crossed = directories.slice(0, MAX_CROSSED_DIRECTORIES);
  const existing = [...focus].filter((path) => entries.has(path));
  return [
    ...existing.flatMap((path) => [path, ...listSpellings(path)]).flatMap((path) => listOpenings(path, disk)),
    ...directories.flatMap((directory) => listChanges(join(directory, TWIN))),
    // A name that only starts like a rule's path tells a prefix from a subpath.
    ...[...focus]
      .slice(0, MAX_CHANGED_DIRECTORIES)
      .map((path) => afterCreating({ action: 'read', path: `${path}-${TWIN}` })),
    ...[...entries.values()].flatMap((entry) => listEntryTrials(entry, survey)),
    ...crossed.flatMap((from) => crossed.flatMap((to) => listCrossings(from, to))),
  ];
}
