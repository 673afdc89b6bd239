import { Note } from '../abi.js';
import type { JudgedStep } from '../report/step.js';

const MOST_BYTES = 256 * 2 ** 20;

/** Bounds how much of its programs' output one report keeps. */
export class OutputBudget {
  #left = MOST_BYTES;

  /** The step itself while there is room; after that, with its output dropped and marked as cut. */
  admit(judged: JudgedStep): JudgedStep {
    const { seen } = judged;
    if (!seen?.childPid) return judged;
    this.#left -= seen.stdout.length + seen.stderr.length;
    if (this.#left >= 0) return judged;
    const cut = (seen.stdout.length ? Note.stdoutCut : 0) | (seen.stderr.length ? Note.stderrCut : 0);
    const nothing = Buffer.alloc(0);
    return { ...judged, seen: { ...seen, stdout: nothing, stderr: nothing, notes: seen.notes | cut } };
  }
}
