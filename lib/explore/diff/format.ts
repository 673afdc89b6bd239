import { describeRule, type FormatOptions } from '../../report/format.js';
import { type Cell, table } from '../../support/terminal.js';
import { counted, describeStep, limitLines, notes } from '../format.js';
import { isWildcard } from './accesses.js';
import type { Change, DiffResult } from './types.js';

const WIDTH = 100;

/** The result of `diff` for people: `+` for what is newly allowed, `?` for what may be, and `-` for what is newly denied. */
export function formatChanges(
  { changes, compared, limits, timedOut }: DiffResult,
  { color = false }: FormatOptions = {},
): string {
  const rows = table(
    changes.map((change): Cell[] => [label(change), describeExample(change), describeEvidence(change)]),
    color,
  );
  return [
    ...changes.flatMap((change, index) => [rows[index] as string, ...notes(listDetails(change), color)]),
    ...(changes.length ? [''] : []),
    ...limitLines(limits, color),
    `${timedOut ? 'incomplete: ' : ''}${summarise(changes)} in ${counted(compared, 'comparison')}`,
  ].join('\n');
}

function label({ before, after, doubt }: Change): Cell {
  if (after === 'allow') return doubt ? ['? allowed', 'yellow'] : ['+ allowed', 'red'];
  return before === 'deny' ? ['~ denied', 'dim'] : ['- denied', 'green'];
}

function describeExample({ probe, query: { operation, filter }, modifier }: Change): string {
  if (probe) return describeStep(probe);
  if (operation === 'default') return 'anything';
  return [operation, filter?.protocol, filter?.value, modifier && `with ${modifier}`]
    .filter(Boolean)
    .join(' ');
}

function describeEvidence({ confirmed, doubt }: Change): Cell {
  if (doubt) return ['doubt', 'yellow'];
  return confirmed ? 'confirmed' : ['predicted', 'yellow'];
}

function listDetails(change: Change): (string | null)[] {
  const { doubt, when, beforeRule, afterRule, actions, operations, names, query } = change;
  const named = operations.filter((name) => !isWildcard(name));
  return [
    doubt && `doubt:  ${doubt}`,
    when && `when:   ${when}`,
    beforeRule && `before: ${describeRule(beforeRule)}`,
    afterRule && `after:  ${describeRule(afterRule)}`,
    ...wrapList(
      query.filter?.kind === 'syscall_name' ? 'calls' : 'names',
      query.operation === 'default' ? [] : names,
    ),
    ...wrapList('probes', actions),
    ...wrapList('operations', named.length > actions.length ? named : []),
  ];
}

/** Every item, on as many lines as it takes. A single one is the example, which has been shown. */
function wrapList(title: string, items: readonly string[]): string[] {
  if (items.length < 2) return [];
  const lines = [`${items.length} ${title}:`];
  for (const [index, item] of items.entries()) {
    if (`${lines.at(-1)} ${item}`.length > WIDTH) lines.push(' ');
    lines[lines.length - 1] += ` ${item}${index < items.length - 1 ? ',' : ''}`;
  }
  return lines;
}

function summarise(changes: readonly Change[]): string {
  if (changes.length === 0) return 'no change';
  const count = (test: (change: Change) => unknown): number => changes.filter(test).length;
  const doubts = count(({ after, doubt }) => after === 'allow' && doubt);
  const otherwise = count(({ before, after }) => before === 'deny' && after === 'deny');
  return [
    `${count(({ after, doubt }) => after === 'allow' && !doubt)} newly allowed`,
    ...(doubts ? [`${doubts} in doubt`] : []),
    `${count(({ before, after }) => before === 'allow' && after === 'deny')} newly denied`,
    ...(otherwise ? [`${otherwise} denied in another way`] : []),
  ].join(', ');
}
