import { ancestorsOf } from '../../support/paths.js';
import { predictByLandlock, sortModels } from '../models.js';
import type { Permit } from '../permit.js';
import { isAsOnHost } from '../sites.js';
import type { Goal } from './goal.js';

const UNSETTLED: Permit = { confirmed: false, doubt: 'it cannot be tried there without harm' };

/**
 * What a Landlock policy says of a path that goes down the host's own directories from `hostRoot`. Its rules are on
 * the sandbox's files and its model reads the host's, so the model is trusted only as far as they are the same.
 */
export function predictLandlock(goal: Goal, hostRoot: string | undefined): Permit | undefined {
  const { access, hostPath, hostDestination, context } = goal;
  const table = context.view?.mounts;
  if (!table || hostRoot === undefined || sortModels(context).landlock.length === 0) return UNSETTLED;
  const passed = [hostPath, hostDestination ?? hostPath].flatMap((path) => [path, ...ancestorsOf(path)]);
  if (passed.some((each) => table.findPaths(each).some((path) => path !== each))) return UNSETTLED;
  const onHost = { ...access, path: hostPath, ...(hostDestination && { to: hostDestination }) };
  const permit = predictByLandlock(onHost, context);
  const isExact = hostRoot === '/' && passed.every((each) => isAsOnHost(each, context));
  return permit && (isExact ? permit : UNSETTLED);
}
