import { parentDirectory, withSlash } from '../../support/paths.js';
import type { Edge, Rule } from '../policy.js';
import { GLOBAL_NAME, PATH, SYSCTL_NAME } from './language/fields.js';
import { isText, type Leaf, listLeaves } from './language/filter.js';
import type { Profile } from './language/profile.js';
import { isCanonical, shortSpelling } from './paths.js';

const MAX_HOMES = 4;

/** The paths, ports and names at which the profile's answers change. */
export function listEdges({ statements }: Profile, linux: boolean): Edge[] {
  const leaves = statements.flatMap(({ filter, rule }) => listLeaves(filter).map((leaf) => ({ leaf, rule })));
  const homes = listSubpaths(leaves.map(({ leaf }) => leaf)).slice(0, MAX_HOMES);
  return leaves.flatMap(({ leaf, rule }): Edge[] => {
    if (leaf.kind === 'address') return portEdges(leaf.port, leaf.protocol, rule);
    if (leaf.field === PATH) {
      const paths = listPaths(leaf, homes).map((path) => (linux ? (shortSpelling(path) ?? path) : path));
      return [...new Set(paths)].map((path) => ({ kind: 'path', path, rule }));
    }
    if (leaf.field !== SYSCTL_NAME && leaf.field !== GLOBAL_NAME) return [];
    const name = pickName(leaf);
    return name ? [{ kind: leaf.field === SYSCTL_NAME ? 'sysctl' : 'machLookup', name, rule }] : [];
  });
}

function pickName(leaf: Leaf): string {
  if (leaf.kind === 'regex') return leaf.pattern.example();
  return isText(leaf) ? leaf.text : '';
}

function portEdges(port: number | undefined, protocol: 'tcp' | 'udp' | undefined, rule: Rule): Edge[] {
  return port === undefined ? [] : [{ kind: 'port', port, rule, ...(protocol && { protocol }) }];
}

/** The directories that `subpath` filters name. */
function listSubpaths(leaves: readonly Leaf[]): string[] {
  const paths = leaves.flatMap((leaf) => (leaf.kind === 'subpath' && leaf.field === PATH ? [leaf.text] : []));
  return [...new Set(paths)].filter(isCanonical);
}

function listPaths(leaf: Leaf, homes: readonly string[]): string[] {
  const stem = findOpenStem(leaf);
  const above = stem.startsWith('/') ? [parentDirectory(stem)] : [];
  return [...above, ...listExamples(leaf, homes)].filter(isCanonical);
}

/** The fixed start of a filter that may stop in the middle of a name. */
function findOpenStem(leaf: Leaf): string {
  if (leaf.kind === 'regex') return leaf.pattern.stem;
  return leaf.kind === 'prefix' ? leaf.text : '';
}

/** Paths that a leaf matches. An unanchored regex is tried beneath each of `homes`. */
function listExamples(leaf: Leaf, homes: readonly string[]): string[] {
  if (leaf.field !== PATH) return [];
  if (isText(leaf)) return [leaf.text.replace(/(?<=.)\/$/, '/x')].filter(isCanonical);
  if (leaf.kind !== 'regex') return [];
  const example = leaf.pattern.example().replace(/\/$/, '/x');
  const nested = homes.map((home) => withSlash(home) + example.replace(/^\//, ''));
  return [example, ...nested].filter((path) => isCanonical(path) && leaf.pattern.test(path, false));
}
