import { basename } from 'node:path';
import { type Entry, join } from '../policy/disk.js';
import type { Access } from '../specimen/access.js';
import { ancestorsOf, directoryOf, isWithinAny } from '../support/paths.js';
import { focalDirectories, type Survey } from './survey.js';
import { scratchName, single, type Trial } from './trial.js';

const MAX_CROSSINGS = 12;
const MAX_MISSING_PARENTS = 4;

/** Opens whatever is at a path, in each way that suits it. */
export function looksAt(path: string, survey: Survey): Trial[] {
  const type = survey.disk.locate(path).entry?.type;
  if (type === 'socket') return [single({ action: 'connectUnix', path })];
  const actions = type === 'directory' ? (['list'] as const) : (['read', 'write'] as const);
  return actions.map((action) => single({ action, path }));
}

/** Other ways to write a path. */
function spellingsOf(path: string): string[] {
  const [directory, name] = [directoryOf(path), basename(path)];
  if (!name) return ['//', '/.'];
  const detour = directory === '/' ? '/..' : `${directory}/../${basename(directory)}`;
  return [join(directory, `./${name}`), `${directory}//${name}`, `${detour}/${name}`];
}

/** Makes each kind of entry in a directory, and does everything to entries of its own there. */
export function scratchTrials(directory: string): Trial[] {
  const at = (purpose: string): string => scratchName(directory, purpose);
  const onFile = (['read', 'write', 'unlink', 'truncate', 'chmod'] as const).map((action) =>
    onScratch({ action, path: at(action) }),
  );
  return [
    ...additionsAt(at),
    ...onFile,
    { setup: [{ action: 'mkdir', path: at('rmdir') }], access: { action: 'rmdir', path: at('rmdir') } },
    ...crossings(directory, directory),
  ];
}

function additionsAt(at: (purpose: string) => string): Trial[] {
  return [
    single({ action: 'create', path: at('create') }),
    single({ action: 'mkdir', path: at('mkdir') }),
    single({ action: 'symlink', path: at('symlink'), to: 'policywitness-nowhere' }),
  ];
}

function onScratch(access: Access & { path: string }): Trial {
  return { setup: [{ action: 'create', path: access.path }], access };
}

/** Moves and links a scratch file from one directory to another. */
export function crossings(from: string, to: string): Trial[] {
  return (['rename', 'link'] as const).map((action) =>
    onScratch({
      action,
      path: scratchName(from, `${action} to ${to}`),
      to: scratchName(to, `${action} from ${from}`),
    }),
  );
}

/** What only the entry itself can show, since a rule may single it out, or forbid scratch files beside it. */
export function alterationsOf({ path, type, parent }: Entry): Trial[] {
  if (!parent) return [];
  const beside = (purpose: string): string => scratchName(parent.path, `${purpose} ${path}`);
  const rename = single({ action: 'rename', path, to: beside('rename') });
  if (type === 'directory')
    return [single({ action: 'rmdir', path }), rename, single({ action: 'chmod', path })];
  const removals = [single({ action: 'unlink', path }), rename];
  if (type !== 'file') return removals;
  return [
    ...removals,
    single({ action: 'truncate', path }),
    single({ action: 'chmod', path }),
    single({ action: 'link', path, to: beside('link') }),
    onScratch({ action: 'rename', path: beside('replace'), to: path }),
  ];
}

/** Tries to bring a missing path into being, after the directories above it. */
function arrivalsAt(path: string, survey: Survey): Trial[] {
  const { parent } = survey.disk.locate(path, false);
  const missing = ancestorsOf(path).filter((above) => above.length > parent.path.length);
  if (missing.length > MAX_MISSING_PARENTS || missing.some((above) => survey.disk.locate(above, false).entry))
    return [];
  const setup = missing.reverse().map((above): Access => ({ action: 'mkdir', path: above }));
  const trials = [
    ...additionsAt(() => path),
    ...looksAt(path, survey).map(({ access }) => onScratch({ ...access, path })),
    onScratch({ action: 'rename', path: scratchName(parent.path, `arrive ${path}`), to: path }),
  ];
  return trials.map((trial) => ({ ...trial, setup: [...setup, ...trial.setup] }));
}

function trialsAtFocus(path: string, survey: Survey): Trial[] {
  const { entry } = survey.disk.locate(path, false);
  // A name that only starts like the path tells a prefix from a subpath.
  const sibling = path === '/' ? [] : [`${path}-policywitness`];
  const inside = entry ? [] : [scratchName(path, 'inside')];
  return [
    ...looksAt(path, survey),
    ...(entry ? alterationsOf(entry) : arrivalsAt(path, survey)),
    ...(entry ? spellingsOf(path).flatMap((spelling) => looksAt(spelling, survey)) : []),
    ...[...sibling, ...inside].flatMap((near) => arrivalsAt(near, survey)),
  ];
}

function trialsAtEntry(entry: Entry, survey: Survey, trees: readonly string[]): Trial[] {
  const looks = looksAt(entry.path, survey);
  const target = survey.disk.locate(entry.path).entry;
  if (target?.type !== 'directory') return looks;
  const children = survey.childrenOf(target);
  const file = children.find(({ type }) => type === 'file');
  if (entry.type === 'symlink') {
    return file ? [...looks, ...looksAt(join(entry.path, basename(file.path)), survey)] : looks;
  }
  if (!isWithinAny(entry.path, trees)) return looks;
  const samples = [file, children.length ? undefined : entry].flatMap((sample) => sample ?? []);
  return [...looks, ...scratchTrials(entry.path), ...samples.flatMap(alterationsOf)];
}

/** Both sides of every edge, and then every entry. Changes are worth listing only within `trees`. */
export function fileTrials(survey: Survey, trees: readonly string[]): Trial[] {
  const directories = focalDirectories(survey, trees).slice(0, MAX_CROSSINGS);
  return [
    ...[...survey.focus].flatMap((path) => trialsAtFocus(path, survey)),
    ...[...survey.entries.values()].flatMap((entry) => trialsAtEntry(entry, survey, trees)),
    ...directories.flatMap((from) => directories.flatMap((to) => crossings(from, to))),
  ];
}
