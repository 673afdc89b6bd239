import type { Decision, Rule } from '../../policy/policy.js';
import { longSpelling } from '../../policy/sbpl/paths.js';
import type { Example } from '../../policy/sets/index.js';
import type { Access } from '../../specimen/access.js';
import { isWellFormed } from '../kernel/index.js';
import { listActions, rankTopic, toAccess, toQuery } from './accesses.js';
import type { Instance } from './analysis.js';
import { listCircumstances } from './causes.js';
import type { Stance } from './compare.js';
import { type Draft, makeDraft } from './draft.js';
import type { Examples } from './examples.js';
import type { Sides } from './side.js';

/** How many of a cause's topics are searched for an example that a builder can ask about. */
const TOPICS_TO_TRY = 6;

interface ChosenExample {
  readonly instance: Instance;
  readonly example: Example | undefined;
  readonly access?: Access;
  /** What the two models say of the access or, without one, of the query. */
  readonly decisions?: readonly Decision[];
  readonly doubt?: string;
}

/** The change that stands for one cause. */
export function describeCause(group: readonly Instance[], sides: Sides, examples: Examples): Draft {
  const ranks = new Map(group.map(({ topic }) => [topic, rankTopic(topic)]));
  const instances = group.toSorted(
    (one, other) => Number(ranks.get(one.topic)) - Number(ranks.get(other.topic)),
  );
  const choice = chooseExample(instances, sides, examples);
  const { instance, example, access, doubt } = choice;
  const decisions = (access && choice.decisions) || [];
  const { topic, difference } = instance;
  const distinct = <Item>(list: (each: Instance) => readonly Item[]): Item[] => [
    ...new Set([instance, ...instances].flatMap(list)),
  ];
  return makeDraft(access, {
    query: toQuery(topic, example),
    before: difference.before.outcome,
    after: difference.after.outcome,
    doubt: difference.doubt ?? doubt ?? null,
    when: listCircumstances(example).join(' and ') || null,
    modifier: topic.modifier ?? null,
    beforeRule: chooseRule(difference.before, decisions[0]),
    afterRule: chooseRule(difference.after, decisions[1]),
    actions: [
      ...new Set([
        ...(access ? [access.action] : []),
        ...distinct((each) => listActions(each.topic).slice(0, 1)),
      ]),
    ],
    operations: distinct((each) => [each.topic.operation]),
    names: distinct(listNames),
    count: instances.length,
  });
}

function listNames({ topic, difference: { found } }: Instance): string[] {
  if (topic.name) return [topic.name];
  return topic.kind !== 'path' && found?.example.value && found.overlap.isNamed ? [found.example.value] : [];
}

/** An allow-list's refusal names the path only once there is one. */
function chooseRule({ rule, outcome }: Stance, decision: Decision | undefined): Rule | null {
  return decision?.outcome === outcome && (!rule || rule.missing) ? decision.rule : rule;
}

/** The best is an entry on disk, asked about by a probe for which `predict` gives the two outcomes. */
function chooseExample(instances: readonly Instance[], sides: Sides, examples: Examples): ChosenExample {
  const askable = instances.filter(({ topic }) => listActions(topic).length > 0).slice(0, TOPICS_TO_TRY);
  const tried: ChosenExample[] = [];
  for (const find of ['findReal', 'makeUp'] as const) {
    for (const instance of askable) {
      for (const example of examples[find](instance)) {
        for (const choice of listChoices(instance, example, sides)) {
          if (judge(choice) === 'agrees') return choice;
          tried.push(choice);
        }
      }
    }
  }
  const first = instances[0] as Instance;
  const queries = listQueries(first, sides, examples);
  return (
    findBlocked(tried, sides) ??
    queries.find((choice) => judge(choice) === 'agrees') ??
    // A model may know less than the sets do, such as the type of an entry.
    [...tried, ...queries].find((choice) => judge(choice) === 'unknown') ??
    queries[0] ?? { instance: first, example: undefined }
  );
}

/** Reaching /tmp/x takes leave to read the link /tmp, which /private/tmp/x does not. */
function listSpellings(example: Example, sides: Sides): Example[] {
  const long = sides.some((side) => side.has('sbpl')) && longSpelling(example.value ?? '');
  return long ? [example, { ...example, value: long }] : [example];
}

function* listChoices(instance: Instance, given: Example, sides: Sides): Generator<ChosenExample> {
  for (const example of listSpellings(given, sides)) {
    for (const action of listActions(instance.topic)) {
      const access = toAccess(action, instance.topic, example);
      if (!access || !isWellFormed(access)) continue;
      yield { instance, example, access, decisions: sides.map(({ model }) => model.predict(access)) };
    }
  }
}

function judge({
  instance: { difference },
  example,
  decisions = [],
}: ChosenExample): 'agrees' | 'unknown' | 'differs' {
  // The models are about this host, and have nothing to add to a doubt.
  if (difference.doubt || example?.holding.length) return 'agrees';
  const claimed = [difference.before.outcome, difference.after.outcome];
  const others = decisions.filter(({ outcome }, side) => outcome !== claimed[side]);
  if (others.length === 0) return 'agrees';
  return others.every(({ outcome }) => outcome === 'unknown') ? 'unknown' : 'differs';
}

/** The sets of paths and ports leave seccomp out, since it cannot tell one path from another. */
function findBlocked(tried: readonly ChosenExample[], sides: Sides): ChosenExample | undefined {
  const blocked = tried.find(({ instance: { difference }, decisions = [] }) => {
    const side = difference.after.outcome === 'allow' ? 1 : 0;
    const decision = decisions[side] as Decision;
    return decision.outcome === 'deny' && sides[side].findFormat(decision) === 'seccomp';
  });
  const doubt = 'a seccomp rule refuses the usual call, but another call may do the same';
  return blocked && { ...blocked, decisions: [], doubt };
}

function listQueries(instance: Instance, sides: Sides, examples: Examples): ChosenExample[] {
  const [real] = examples.findReal(instance);
  return [...(real ? [real] : []), ...examples.makeUp(instance)]
    .flatMap((example) => listSpellings(example, sides))
    .map((example) => {
      const query = toQuery(instance.topic, example);
      return { instance, example, decisions: sides.map(({ model }) => model.answer(query)) };
    });
}
