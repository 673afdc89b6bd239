import * as v from 'valibot';
import { suggest, suggestOrList } from './suggest.js';

export type Key = string | number;

export interface Problem {
  readonly path: readonly Key[];
  readonly message: string;
}

/** An object schema that refuses unknown keys, and suggests the near one. */
export function closedObject<const Entries extends v.ObjectEntries>(
  entries: Entries,
): v.StrictObjectSchema<Entries, (issue: v.StrictObjectIssue) => string> {
  const known = Object.keys(entries);
  return v.strictObject(entries, (issue) => {
    if (issue.expected === 'never') return `unknown key${suggest(String(issue.input), known)}`;
    if (issue.expected === 'Object') return `expected an object, received ${shorten(issue.received)}`;
    // A key is often missing because it is misspelt.
    const object = issue.path?.[0].input ?? {};
    if (Array.isArray(object)) return 'is required, in an object, and an array was received';
    const stray = Object.keys(object).find((key) => !known.includes(key));
    return stray === undefined
      ? 'is required'
      : `is required, and ${shorten(stray)} is an unknown key${suggest(stray, known)}`;
  });
}

/** One of a list of names, with a suggestion for any other. */
export function oneOf<const Names extends readonly string[]>(
  names: Names,
): v.PicklistSchema<Names, (issue: v.PicklistIssue) => string> {
  return v.picklist(
    names,
    (issue) =>
      `unknown value ${shorten(issue.received)}${suggestOrList(typeof issue.input === 'string' ? issue.input : '', names)}`,
  );
}

export function shorten(text: string, length = 80): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

/** `a, b and 3 more` */
export function listFirst(items: readonly string[], most: number): string {
  const shown = items.slice(0, most).join(', ');
  return items.length > most ? `${shown} and ${items.length - most} more` : shown;
}

/** The place and the message of a valibot issue. Within a union, the alternative that got furthest speaks. */
export function locateProblem(issue: v.BaseIssue<unknown>): Problem {
  const path = issue.path?.map((item) => item.key as Key) ?? [];
  const inner = issue.issues?.find((alternative) => alternative.path ?? alternative.kind === 'validation');
  if (!inner) return { path, message: shorten(issue.message, 400) };
  const problem = locateProblem(inner);
  return { path: [...path, ...problem.path], message: problem.message };
}

/** `probe_plan[3].attempt.target` */
export function fieldName(path: readonly Key[]): string {
  return path
    .map((key, depth) => (typeof key === 'number' ? `[${key}]` : `${depth ? '.' : ''}${shorten(key)}`))
    .join('');
}
