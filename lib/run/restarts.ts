import { dirname } from 'node:path';
import type { Disk } from '../policy/disk.js';
import type { Access } from '../specimen/access.js';
import type { Draft } from './draft.js';
import type { CompiledLayer } from './plan.js';

const LOST_RULE =
  'an earlier step may have moved or removed what a Landlock rule names, and the worker that took over from a killed one would lose that rule';

/** A rule follows its inode, but a fresh worker looks its path up again. */
export function doubtAfterRestart(
  draft: Draft,
  accesses: readonly (Access | undefined)[],
  layers: readonly CompiledLayer[],
  disk: Disk,
): void {
  const held = pathsToRules(layers);
  if (held.size === 0) return;
  let moved = false;
  let lost = false;
  draft.forecasts = draft.forecasts?.map((forecast, index) => {
    const access = accesses[index];
    const outcome = draft.observations?.[index]?.outcome;
    if (outcome === 'ok' && access) {
      // Nobody knows what a program did.
      moved ||= access.action === 'exec';
      moved ||= vacatedBy(access).some((path) => held.has(disk.locate(path, false).path));
    }
    if (outcome === 'killed') lost ||= moved;
    const { assessment, resolved } = forecast;
    if (!lost || outcome === 'killed' || !assessment || resolved === undefined) return forecast;
    return { ...forecast, assessment: { ...assessment, unenforceable: LOST_RULE } };
  });
}

function pathsToRules(layers: readonly CompiledLayer[]): Set<string> {
  const paths = new Set<string>();
  for (const rule of layers.flatMap((layer) => (layer.kind === 'landlock' ? layer.paths : []))) {
    for (let { path } = rule; !paths.has(path); path = dirname(path)) paths.add(path);
  }
  return paths;
}

function vacatedBy(access: Access): string[] {
  if (access.action === 'rename') return [access.path, access.to];
  return access.action === 'unlink' || access.action === 'rmdir' ? [access.path] : [];
}
