import type { Disk } from '../../../policy/disk.js';
import type { StepReport } from '../../../report/types.js';
import { type Prober, single, type Trial } from '../../kernel/index.js';
import { listChangedPaths } from '../../kernel/trial.js';

/** The simplest form of a trial that still ends in a mismatch; undefined if the trial itself no longer does. */
export async function shrink(
  start: Trial,
  prober: Prober,
): Promise<{ trial: Trial; step: StepReport } | undefined> {
  let simplest: { trial: Trial; step: StepReport } | undefined;
  for (let candidates = [start]; ; ) {
    const lastSteps = (await prober.run(candidates)).map((steps) => steps?.at(-1));
    const index = lastSteps.findIndex((step) => step?.mismatch);
    if (index < 0) return simplest;
    simplest = { trial: candidates[index] as Trial, step: lastSteps[index] as StepReport };
    candidates = listSimpler(simplest.trial, prober.disk);
  }
}

function listSimpler({ access, setup }: Trial, disk: Disk): Trial[] {
  if (access.action === 'syscall') {
    return access.args.flatMap((value, index) =>
      [...new Set([0n, value >> 32n, value >> 1n])]
        .filter((less) => less < value)
        .map((less) => single({ ...access, args: access.args.with(index, less) })),
    );
  }
  if (
    !('path' in access) ||
    access.action === 'connectUnix' ||
    setup.length > 0 ||
    listChangedPaths(access).length > 0
  )
    return [];
  // Where the path leads, and failing that, the link that it ends in.
  const plainer = [disk.locate(access.path).path, disk.locate(access.path, false).path];
  const position = plainer.indexOf(access.path);
  return plainer.slice(0, position < 0 ? undefined : position).map((path) => single({ ...access, path }));
}
