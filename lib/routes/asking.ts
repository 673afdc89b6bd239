// Runs work that has questions for the kernel.
import type { Asking } from './route.js';
import type { Answer, Ask, KernelObject, Question } from './sandbox.js';

const NO_OBJECT: KernelObject = {
  type: 'unknown',
  device: 0n,
  inode: 0n,
  changedNs: 0n,
  modifiedNs: 0n,
  traits: 0,
};
const UNANSWERED: Answer = {
  outcome: 'unknown',
  errno: 0,
  object: NO_OBJECT,
  parent: NO_OBJECT,
  path: undefined,
};

/** The questions that steps share, with their answers once they have come. */
const shared = new WeakMap<Question, Answer | undefined>();

/** Makes a question reach the kernel only once, however often this very object is yielded. */
export function share(question: Question): Question {
  shared.set(question, undefined);
  return question;
}

export async function runOnKernel<Result>(work: Asking<Result>, ask: Ask): Promise<Result> {
  let state = work.next();
  while (!state.done) {
    const fresh = [...new Set(state.value)].filter((question) => !shared.get(question));
    const given = fresh.length ? await ask(fresh) : [];
    const answers = new Map(fresh.map((question, index) => [question, given[index]]));
    for (const [question, answer] of answers) if (shared.has(question)) shared.set(question, answer);
    state = work.next(state.value.map((each) => answers.get(each) ?? shared.get(each) ?? UNANSWERED));
  }
  return state.value;
}

export function runWithoutKernel<Result>(work: Asking<Result>): Result {
  let state = work.next();
  while (!state.done) state = work.next(state.value.map(() => UNANSWERED));
  return state.value;
}

export function* askOne(question: Question): Asking<Answer> {
  return (yield [question])[0] as Answer;
}

/** Does several pieces of work side by side, so that their questions share each trip to the worker. */
export function* together<Result>(works: readonly Asking<Result>[]): Asking<Result[]> {
  const results = new Array<Result>(works.length);
  let waiting = works.map((work, index) => ({ work, index, from: 0, to: 0 }));
  let answers: readonly Answer[] = [];
  for (;;) {
    const questions: Question[] = [];
    waiting = waiting.filter((each) => {
      const state = each.work.next(answers.slice(each.from, each.to));
      if (state.done) {
        results[each.index] = state.value;
        return false;
      }
      each.from = questions.length;
      for (const question of state.value) questions.push(question);
      each.to = questions.length;
      return true;
    });
    if (waiting.length === 0) return results;
    answers = yield questions;
  }
}
