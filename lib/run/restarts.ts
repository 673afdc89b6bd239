import type { Disk } from '../policy/disk.js';
import type { Layer } from '../policy/policy.js';
import type { JudgedStep } from '../report/step.js';
import { inconclusive } from '../report/verdict.js';
import type { Access } from '../specimen/access.js';
import { listAncestors } from '../support/paths.js';

const LOST_RULE =
  'an earlier step may have moved or removed what a Landlock rule names, and the worker that took over from a killed one would lose that rule';

/** A Landlock rule follows its inode, but a fresh worker looks its path up again. */
export class RestartWatch {
  readonly #layers: readonly Layer[];
  #named: Set<string> | undefined;
  #moved = false;
  #restarts = 0;
  #lost = false;

  constructor(layers: readonly Layer[]) {
    this.#layers = layers;
  }

  /** Call it after a step that may have changed files, while `disk` still shows them as they were. */
  noteChange({ step: { access }, seen }: JudgedStep, disk: Disk): void {
    if (this.#moved || !access || seen?.outcome !== 'ok') return;
    this.#named ??= listRulePaths(this.#layers);
    const vacates = listVacated(access).some((path) => this.#named?.has(disk.locate(path, false).path));
    // Nobody knows what a program did.
    this.#moved = vacates || (access.action === 'exec' && this.#named.size > 0);
  }

  /** `restarts` is the session's count after these steps. */
  review(steps: JudgedStep[], restarts: number): JudgedStep[] {
    const killed = steps.filter(({ seen }) => this.#moved && seen?.outcome === 'killed').length;
    // A question may have been killed too.
    this.#lost ||= this.#moved && restarts > this.#restarts + killed;
    this.#restarts = restarts;
    if (!this.#moved) return steps;
    return steps.map((judged) => {
      const isKilled = judged.seen?.outcome === 'killed';
      this.#lost ||= isKilled;
      const doubted = this.#lost && !isKilled && judged.prediction.resolved !== undefined;
      return doubted && judged.judgement?.reason === null
        ? { ...judged, judgement: inconclusive('not_enforceable', LOST_RULE) }
        : judged;
    });
  }
}

function listRulePaths(layers: readonly Layer[]): Set<string> {
  const rules = layers.flatMap((layer) => (layer.kind === 'landlock' ? layer.paths : []));
  return new Set(rules.flatMap(({ path }) => [path, ...listAncestors(path)]));
}

function listVacated(access: Access): string[] {
  if (access.action === 'rename') return [access.path, access.to];
  return access.action === 'unlink' || access.action === 'rmdir' ? [access.path] : [];
}
