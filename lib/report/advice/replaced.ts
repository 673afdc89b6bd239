import { ancestorsOf } from '../../support/paths.js';
import type { Report, StepReport } from '../types.js';

const CAUSE =
  'A Landlock rule stays with the inode that its path had at the start, so grant the directory that holds it.';

/** The steps of a report that took a name from its file, by that name, and the first that ran a program. */
interface Changes {
  readonly byPath: ReadonlyMap<string, StepReport>;
  readonly program: StepReport | undefined;
  readonly positions: ReadonlyMap<StepReport, number>;
}

const knownChanges = new WeakMap<Report, Changes>();

/** For a step that Landlock refused although it was granted when the predictions were made. */
export function adviseOnReplaced(step: StepReport, report: Report): string | undefined {
  const { verdict, attempt, sandbox_check: check } = step;
  if (verdict !== 'denied' || check.outcome !== 'allow' || attempt.errno_name !== 'EACCES') return undefined;
  if (!report.enforcement.backend.includes('landlock') || !attempt.requested_path.startsWith('/'))
    return undefined;
  const changes = knownChanges.get(report) ?? listChanges(report);
  knownChanges.set(report, changes);
  const { byPath, program, positions } = changes;
  const isEarlier = (other: StepReport | undefined): other is StepReport =>
    other !== undefined && Number(positions.get(other)) < Number(positions.get(step));
  const resolved = check.path_diagnostics?.realpath_resolved ?? attempt.requested_path;
  const replaced = [attempt.requested_path, resolved, ...ancestorsOf(resolved)].find((path) =>
    isEarlier(byPath.get(path)),
  );
  const cause = replaced && byPath.get(replaced);
  if (cause)
    return `The ${cause.attempt.requested_action} of ${cause.step_id} has replaced ${replaced}. ${CAUSE}`;
  if (isEarlier(program)) return `The program of ${program.step_id} may have replaced the file. ${CAUSE}`;
  return undefined;
}

function listChanges({ steps }: Report): Changes {
  const byPath = new Map<string, StepReport>();
  for (const step of steps.toReversed()) {
    const { outcome, requested_action: action, requested_path: path, requested_to: to } = step.attempt;
    if (outcome !== 'ok' || !['rename', 'unlink', 'rmdir'].includes(action)) continue;
    byPath.set(path, step).set(to ?? path, step);
  }
  return {
    byPath,
    program: steps.find((step) => step.attempt.child_pid),
    positions: new Map(steps.map((step, index) => [step, index])),
  };
}
