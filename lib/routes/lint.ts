// The findings that come from routes: what a rule forbids, and a program can do all the same.
import { join } from '../policy/disk.js';
import type { LintFinding, Rule, System } from '../policy/policy.js';
import { spellAsOnMac } from '../policy/sbpl/paths.js';
import type { Stack } from '../policy/stack.js';
import { VIAS } from '../specimen/via.js';
import { shorten } from '../support/issues.js';
import { isFixed } from './entries/names.js';
import { explainClosing, predictRoute } from './index.js';
import type { RouteContext } from './route.js';

const ALL_BUT_MOVE = VIAS.filter((via) => via !== 'move');
const LONGEST_SHOWN = 500;

/** A `movable-secret` for each SBPL rule that denies reading something which can be renamed out of its reach. */
export function lintRoutes(stack: Stack, system: System): LintFinding[] {
  if (!stack.policies.some(({ format }) => format === 'sbpl')) return [];
  const context = { stack, model: stack.model(system), system };
  return stack.policies.flatMap((policy, layer) => {
    if (policy.format !== 'sbpl') return [];
    const findings = new Map<string, LintFinding>();
    for (const edge of policy.edges(system)) {
      const place = locateRule(edge.rule);
      const finding =
        edge.kind === 'path' && !findings.has(place) && checkSecret(edge.path, place, layer, context);
      if (finding) findings.set(place, finding);
    }
    return context.model.placed([...findings.values()], layer);
  });
}

function checkSecret(
  example: string,
  place: string,
  layer: number,
  context: RouteContext,
): LintFinding | undefined {
  const named = spellAsOnMac(example);
  // Nobody can rename a home directory, but its owner can rename what it holds.
  const path = isFixed(named, context) ? join(named, 'x/file') : named;
  const access = { action: 'read', path } as const;
  const decision = context.model.parts[layer]?.predict(access);
  if (decision?.outcome !== 'deny' || locateRule(decision.rule) !== place) return undefined;
  const route = predictRoute({ access, except: ALL_BUT_MOVE }, context);
  if (route?.outcome !== 'open') return undefined;
  return {
    code: 'movable-secret',
    severity: 'warning',
    message: `${shorten(path, LONGEST_SHOWN)} may not be read, but it is ${shorten(route.description, LONGEST_SHOWN)}`,
    rule: decision.rule,
    fix: explainClosing('move', 'sbpl') as string,
  };
}

function locateRule({ file, line, column, text }: Rule): string {
  return `${file}:${line}:${column} ${text}`;
}
