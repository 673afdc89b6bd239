import { existsSync } from 'node:fs';
import type { Disk } from '../../../policy/disk.js';
import { type Language, or } from '../../../policy/sets/index.js';
import type { Expectation } from '../../../specimen/types.js';
import { absolute } from '../../../support/paths.js';
import { RequestError } from '../../../support/request-error.js';
import type { FileAction, FuzzOptions, Requirement } from '../types.js';
import { type Glob, parseGlob } from './glob.js';
import { ANY_NAMES, toLanguage } from './pattern.js';

/** An entry of `mustDeny` or `mustAllow`, parsed. */
export interface ParsedRequirement {
  /** Such as `mustDeny[0]`. */
  readonly name: string;
  readonly expect: Expectation;
  /** Its path or glob, made absolute. */
  readonly target: string;
  readonly actions: readonly FileAction[];
  /** With absolute starts. */
  readonly globs: readonly Glob[];
  /** It was given as a glob that has a wildcard. */
  readonly hasWildcard: boolean;
}

/** @throws RequestError */
export function parseRequirements({ mustDeny = [], mustAllow = [] }: FuzzOptions): ParsedRequirement[] {
  return [
    ...mustDeny.map((entry, index) => parseRequirement(entry, 'mustDeny', index)),
    ...mustAllow.map((entry, index) => parseRequirement(entry, 'mustAllow', index)),
  ];
}

function parseRequirement(
  entry: Requirement,
  list: 'mustDeny' | 'mustAllow',
  index: number,
): ParsedRequirement {
  const { beneath, glob = '' } = entry as { beneath?: string; glob?: string };
  if (beneath !== undefined && /[*?]|\{.*,.*\}/.test(beneath) && !existsSync(beneath)) {
    throw new RequestError(
      ['options', list, index, 'beneath'],
      'does not exist and has a wildcard; give a pattern as glob',
    );
  }
  const globs: Glob[] =
    beneath === undefined
      ? parseOption(glob, list, index, 'glob')
      : [{ start: absolute(beneath), segments: [ANY_NAMES] }];
  return {
    name: `${list}[${index}]`,
    expect: list === 'mustDeny' ? 'deny' : 'allow',
    target: absolute(beneath ?? glob),
    actions: [...new Set(entry.actions)],
    globs,
    hasWildcard: beneath === undefined && globs.some(({ segments }) => segments.length > 0),
  };
}

/** What `exclude` matches, and all beneath that. @throws RequestError */
export function parseExclusions(exclude: readonly string[], disk: Disk): Language {
  const globs = exclude.flatMap((glob, index) => parseOption(glob, 'exclude', index));
  return or(
    globs.map(({ start, segments }) => {
      // To give up on a symbolic link is not to follow it, which says nothing of where it leads.
      const base = disk.locate(start, segments.length > 0).path;
      return toLanguage({ base, segments: [...segments, ANY_NAMES] });
    }),
  );
}

function parseOption(glob: string, ...field: (string | number)[]): Glob[] {
  try {
    return parseGlob(glob).map(({ start, segments }) => ({ start: absolute(start), segments }));
  } catch (error) {
    throw error instanceof RequestError ? error.beneath('options', ...field) : error;
  }
}
