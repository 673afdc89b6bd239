import { EVERYTHING, type Language, mapParts, NOTHING, type SetCondition } from './language.js';
import { Allowance, findMember } from './search.js';

/** `wanted`: the condition stands beneath an even number of `not`. Undefined leaves it in place. */
type Assumption = (condition: SetCondition, wanted: boolean) => boolean | undefined;

export function assume(language: Language, assumption: Assumption, wanted = true): Language {
  if (!language.conditional) return language;
  if (!language.condition) {
    return mapParts(language, (part) => assume(part, assumption, language.kind === 'not' ? !wanted : wanted));
  }
  const truth = assumption(language.condition, wanted);
  if (truth === undefined) return language;
  return truth ? EVERYTHING : NOTHING;
}

/** The members on this host, however the doubts turn out. */
export function surely(language: Language): Language {
  return assume(language, ({ kind }, wanted) => kind === 'doubt' && !wanted);
}

/** The members on this host, if the doubts turn out in their favour. */
export function possibly(language: Language): Language {
  return assume(language, ({ kind }, wanted) => kind === 'doubt' && wanted);
}

export function listConditions(language: Language): SetCondition[] {
  if (!language.conditional) return [];
  return language.condition ? [language.condition] : language.parts.flatMap(listConditions);
}

/** A member, and the conditions that must hold for it while the others do not. @throws SearchLimit */
export function findConditionalMember(
  language: Language,
  allowance = new Allowance(),
): { readonly text: string; readonly holding: readonly SetCondition[] } | undefined {
  const text = findMember(
    assume(language, (_, wanted) => wanted),
    allowance,
  );
  if (text === undefined) return undefined;
  const conditions = listConditions(language);
  allowance.spend(conditions.length);
  const [condition] = conditions;
  if (!condition) return { text, holding: [] };
  for (const truth of [false, true]) {
    const narrowed = assume(language, ({ key }) => (key === condition.key ? truth : undefined));
    const found = findConditionalMember(narrowed, allowance);
    if (found) return truth ? { ...found, holding: [condition, ...found.holding] } : found;
  }
  return undefined;
}
