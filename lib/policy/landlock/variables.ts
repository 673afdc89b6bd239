import type { Key } from '../../support/issues.js';
import { suggest } from '../../support/suggest.js';
import type { Document } from '../document.js';
import { PolicyError } from '../errors.js';

const MAX_PATHS = 100_000;
const MAX_PATH_LENGTH = 4095;

/** Gives a function from a `parent` to the paths that it stands for. It throws PolicyError. */
export function expandVariables(
  variables: readonly { name: string; literal?: readonly string[] }[],
  document: Document,
): (template: string, at: readonly Key[]) => string[] {
  const values = new Map<string, Set<string>>();
  for (const { name, literal = [] } of variables) {
    const known = values.get(name) ?? new Set();
    for (const value of literal) known.add(value);
    values.set(name, known);
  }
  let total = 0;

  return (template, at) => {
    const fail = (reason: string): PolicyError => new PolicyError(reason, document.place(at));
    const choicesFor = (piece: string): readonly string[] => {
      if (!piece.startsWith('${')) return [piece === '$$' ? '$' : piece];
      if (!piece.endsWith('}')) throw fail('a ${ has no closing }');
      const name = piece.slice(2, -1);
      const choices = values.get(name);
      if (!choices)
        throw fail(`the variable ${JSON.stringify(name)} is not defined${suggest(name, values.keys())}`);
      return [...choices];
    };
    const tooLong = `a path is past the limit of ${MAX_PATH_LENGTH} bytes`;
    if (template.length > MAX_PATH_LENGTH) throw fail(tooLong);
    const pieces = template.includes('$')
      ? template.split(/(\$\$|\$\{[^}]*\}?)/).map(choicesFor)
      : [[template]];
    if (pieces.some((choices) => choices.length === 0)) return [];
    total += pieces.reduce((count, choices) => count * choices.length, 1);
    if (total > MAX_PATHS) throw fail(`the rules expand past the limit of ${MAX_PATHS} paths`);

    let paths = [''];
    for (const choices of pieces) {
      paths = paths.flatMap((start) => choices.map((choice) => start + choice));
      if (paths.some((path) => path.length > MAX_PATH_LENGTH)) throw fail(tooLong);
    }
    return paths;
  };
}
