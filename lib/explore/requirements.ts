import picomatch from 'picomatch';
import { type Disk, join } from '../policy/disk.js';
import type { Expectation } from '../specimen/types.js';
import { absolute, isWithin, withSlash } from '../support/paths.js';
import type { Survey } from './survey.js';
import { follows, isFileAccess, pathsOf, type Trial } from './trial.js';
import type { FileAction, FuzzOptions, Requirement } from './types.js';

/** An entry of `mustDeny` or `mustAllow`, resolved on this disk. */
export interface Demand {
  readonly name: string;
  readonly expect: Expectation;
  readonly target: string;
  readonly actions: readonly FileAction[];
  /** Whatever it covers lies within this resolved path. */
  readonly base: string;
  /** For a glob: a path relative to `base` that it probably matches. */
  readonly example?: string;
  covers(path: string): boolean;
}

/** What a trial's probe must come to, and who says so. */
export interface Obligation {
  readonly expect: Expectation;
  readonly demands: readonly Demand[];
  /** The path by which the first of them covers it. */
  readonly path: string;
}

export function demandsOf({ mustDeny = [], mustAllow = [] }: FuzzOptions, disk: Disk): Demand[] {
  return [
    ...mustDeny.map((entry, index) => demandOf(entry, `mustDeny[${index}]`, 'deny', disk)),
    ...mustAllow.map((entry, index) => demandOf(entry, `mustAllow[${index}]`, 'allow', disk)),
  ];
}

function demandOf(entry: Requirement, name: string, expect: Expectation, disk: Disk): Demand {
  const common = { name, expect, actions: [...new Set(entry.actions)] };
  const { beneath, glob: written = '' } = entry as { beneath?: string; glob?: string };
  if (beneath !== undefined) {
    const target = absolute(beneath);
    const base = disk.locate(target).path;
    const link = disk.locate(target, false).path;
    return { ...common, target, base, covers: (path) => isWithin(path, base) || path === link };
  }
  // The fixed start is split off first, since the working directory may hold characters that a glob reads.
  const { base: start, glob } = picomatch.scan(written);
  const base = disk.locate(absolute(start.replace(/\\(.)/g, '$1') || '.')).path;
  const target = absolute(written);
  if (!glob) return { ...common, target, base, covers: (path) => path === base };
  const matches = picomatch(glob, { dot: true });
  const prefix = withSlash(base);
  return {
    ...common,
    target,
    base,
    example: exampleOf(glob),
    covers: (path) =>
      path === base ? glob === '**' : path.startsWith(prefix) && matches(path.slice(prefix.length)),
  };
}

function exampleOf(glob: string): string {
  return glob
    .replace(/\{([^,{}]*)[^{}]*\}|[@+]\(([^|()]*)[^()]*\)|\[([^\]!^])[^\]]*\]/g, '$1$2$3')
    .replaceAll('**/', '')
    .replace(/\*+/g, 'policywitness')
    .replaceAll('?', 'x');
}

const MATCHES_PER_GLOB = 32;

/** The paths, existing or not, that stand for what a glob covers. */
export function examplesOf(demand: Demand, survey: Survey): string[] {
  const { example } = demand;
  if (example === undefined) return [];
  const entries = [...survey.entries.values()].filter(({ path }) => isWithin(path, demand.base));
  const invented = entries.flatMap(({ path, type }) =>
    type === 'directory'
      ? [join(path, example), join(path, example.slice(example.lastIndexOf('/') + 1))]
      : [],
  );
  return [entries.map(({ path }) => path), invented].flatMap((paths) =>
    paths.filter(demand.covers).slice(0, MATCHES_PER_GLOB),
  );
}

/** Undefined where no requirement has a say. */
export function obligationOf(
  trial: Trial,
  demands: readonly Demand[],
  survey: Survey,
): Obligation | undefined {
  const { access, origin } = trial;
  if (!isFileAccess(access)) return undefined;
  const concerned = demands.filter(({ actions }) => actions.includes(access.action));
  if (concerned.length === 0) return undefined;
  const { disk } = survey;
  const paths = origin === undefined ? pathsOf(access) : [origin];
  const places = paths.map((path) => disk.locate(path, follows(access)));
  const reached = places.map(({ path }) => path);
  const entry = places[0]?.entry;
  const names = [
    ...reached,
    ...paths.map((path) => disk.locate(path, false).path),
    ...(entry && (follows(access) || access.action === 'link') ? survey.namesOf(entry) : []),
  ];
  const forbidding = concerned.filter(({ expect, covers }) => expect === 'deny' && names.some(covers));
  if (forbidding[0]) {
    return { expect: 'deny', demands: forbidding, path: names.find(forbidding[0].covers) as string };
  }
  const path = reached[0] as string;
  // To move a directory is to move what it holds.
  const carriesForbidden =
    access.action === 'rename' &&
    concerned.some(({ expect, base }) => expect === 'deny' && isWithin(base, path));
  if (origin !== undefined || carriesForbidden) return undefined;
  // A directory's own name belongs to its parent, which the requirement does not cover.
  const ownName = !follows(access) && entry?.type === 'directory';
  const allowing = concerned.filter(
    ({ expect, base, covers }) => expect === 'allow' && reached.every(covers) && !(ownName && path === base),
  );
  return allowing.length ? { expect: 'allow', demands: allowing, path } : undefined;
}
