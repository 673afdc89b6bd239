import { constants } from 'node:os';
import type { Enforcement, LintFinding, SeatbeltLayer } from '../policy.js';
import type { SbplModel } from './decision/model.js';

const { EACCES, EPERM } = constants.errno;

/** A Mac compiles and enforces the profile itself. The model only names the rules. */
export function seatbelt(
  layer: SeatbeltLayer,
  model: SbplModel,
  warnings: readonly LintFinding[],
): Enforcement {
  return {
    backend: 'seatbelt',
    lowered: false,
    layers: [layer],
    gaps: [],
    warnings,
    kills: false,
    predict: (access) => model.predict(access),
    answer: (query) => model.answer(query),
    deniesWith: (_, errno) => errno === EPERM || errno === EACCES,
  };
}

/**
 * Makes a Mac find the imports that came from `import_paths`, however deep and however their names are computed.
 * `IMPORT_DIR` would not do: it takes one directory, and hides Apple's. The wrapper stays on the line of the
 * `version` form, so that the compiler's line numbers hold.
 */
export function redirectImports(
  text: string,
  headerEnd: number,
  redirected: ReadonlyMap<string, string>,
): string {
  if (redirected.size === 0) return text;
  const cases = Array.from(redirected, ([name, path]) => `((string=? name ${quote(name)}) ${quote(path)})`);
  const wrapper = `(define import (let ((original import)) (lambda (name) (original (cond ${cases.join(' ')} (#t name))))))`;
  return `${text.slice(0, headerEnd)} ${wrapper}${text.slice(headerEnd)}`;
}

function quote(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n').replaceAll('\r', '\\r')}"`;
}
