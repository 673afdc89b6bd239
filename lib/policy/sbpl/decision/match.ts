import { VNODE_TYPES } from '../language/constants.js';
import { EXCLUSIVE, EXTENSION, type Field, PATH, TARGET, VNODE_TYPE } from '../language/fields.js';
import {
  type AddressFilter,
  type ConstantFilter,
  type Filter,
  isCombination,
  type Leaf,
  type RegexFilter,
  type TextFilter,
} from '../language/filter.js';
import type { Operation } from '../language/operations.js';
import { selectParts } from './part-index.js';
import type { Address, Subject } from './subject.js';

/** Undefined where it cannot be told. */
export type Truth = boolean | undefined;

/** For each kind of process: the targets that surely take it in, and those that may. */
const TARGETS: Readonly<Record<string, readonly [sure: readonly string[], perhaps: readonly string[]]>> = {
  self: [['self', 'pgrp', 'same-sandbox'], []],
  children: [
    ['children', 'same-sandbox'],
    ['pgrp', 'others'],
  ],
  'same-sandbox': [['same-sandbox'], ['children', 'pgrp', 'others']],
  pgrp: [['pgrp'], ['children', 'same-sandbox']],
  others: [['others'], []],
  initproc: [['initproc', 'others'], []],
};

export function match(filter: Filter, operation: Operation, subject: Subject): Truth {
  if (!isCombination(filter)) return matchLeaf(filter, operation, subject);
  const decisive = filter.kind !== 'all';
  let truth: Truth = !decisive;
  for (const each of selectParts(filter, subject)) {
    const one = match(each, operation, subject);
    if (one !== !decisive) truth = one;
    if (one === decisive) break;
  }
  return filter.kind === 'none' && truth !== undefined ? !truth : truth;
}

/** The leaves that keep a filter from being settled. */
export function unsettled(filter: Filter, operation: Operation, subject: Subject): Leaf[] {
  if (match(filter, operation, subject) !== undefined) return [];
  return isCombination(filter)
    ? selectParts(filter, subject).flatMap((each) => unsettled(each, operation, subject))
    : [filter];
}

/** Whether the access has no such field, as opposed to one that the subject says nothing about. */
export function lacks(field: Field, operation: Operation, subject: Subject): boolean {
  if (field === EXTENSION) return subject.worker;
  if (field === subject.unnamed) return true;
  if (field !== subject.field && subject.field && EXCLUSIVE.has(field) && EXCLUSIVE.has(subject.field))
    return true;
  return !operation.has(field);
}

function matchLeaf(leaf: Leaf, operation: Operation, subject: Subject): Truth {
  const { field } = leaf;
  if (field && lacks(field, operation, subject)) return false;
  if (leaf.kind === 'unknown') return undefined;
  if (leaf.kind === 'constant' && field === VNODE_TYPE) return matchType(leaf, subject);
  if (field !== subject.field) return undefined;
  switch (leaf.kind) {
    case 'unix':
      return true;
    case 'address':
      return subject.address && matchAddress(leaf, subject.address);
    case 'constant':
      return matchConstant(leaf, subject);
    default: {
      let truth: Truth = false;
      for (const text of subject.texts) {
        const one = leaf.kind === 'regex' ? matchRegex(leaf, text, subject) : matchText(leaf, text, subject);
        if (one) return (leaf.kind === 'regex' ? leaf.pattern.unsupported : leaf.doubt) ? undefined : true;
        if (one === undefined) truth = one;
      }
      return truth;
    }
  }
}

export const pickSeparator = (field: Field | undefined): string => (field === PATH ? '/' : '.');

/** Whether a stem goes on past an open subject's text, into a child that it names in full. */
function namesChild(stem: string, text: string, field: Field): boolean {
  return stem.includes(pickSeparator(field), text.length);
}

function matchText(filter: TextFilter, text: string, { folded, open }: Subject): Truth {
  const wanted = folded ? filter.folded : filter.text;
  if (filter.kind === 'literal') return !open && text === wanted;
  if (filter.kind === 'subpath') {
    return (
      text.startsWith(wanted) &&
      (text.length === wanted.length || wanted === '/' || text[wanted.length] === '/')
    );
  }
  if (text.startsWith(wanted)) return true;
  return open && wanted.startsWith(text) && !namesChild(wanted, text, filter.field) ? undefined : false;
}

function matchRegex({ pattern, field }: RegexFilter, text: string, { folded, open }: Subject): Truth {
  if (!open) return pattern.test(text, folded);
  return !namesChild(pattern.stem, text, field) && pattern.testBeneath(text, folded);
}

function matchType({ name = '' }: ConstantFilter, { type, address }: Subject): Truth {
  if (address) return false;
  const wanted = VNODE_TYPES[name];
  return type === undefined || (wanted === 'tty' && type === 'character') ? undefined : type === wanted;
}

function matchConstant({ field, name, number }: ConstantFilter, subject: Subject): Truth {
  const [given] = subject.texts;
  if (field === TARGET) {
    const [sure, perhaps] = TARGETS[given ?? ''] ?? [];
    return sure?.includes(name ?? '') || (perhaps?.includes(name ?? '') === false ? false : undefined);
  }
  if (number !== undefined && subject.number !== undefined) {
    // Apple's names and `_IO` leave out a command's size and direction, so only its low half can count.
    return field.name.endsWith('ctl-command')
      ? ((number ^ subject.number) & 0xffff) === 0
      : number === subject.number;
  }
  return name === undefined || given === undefined ? undefined : name === given;
}

function matchAddress(filter: AddressFilter, address: Address): Truth {
  const agrees = <Part>(wanted: Part | undefined, given: Part | undefined): Truth =>
    wanted === undefined || (given === undefined ? undefined : given === wanted);
  const truths = [agrees(filter.protocol, address.protocol), agrees(filter.family, address.family)];
  if (filter.side === address.side) {
    truths.push(!filter.localhost || address.localhost, agrees(filter.port, address.port));
  } else if (filter.side === 'local') {
    // A socket that connects is not bound yet: it has no port, and its address counts as localhost.
    truths.push(filter.port === undefined);
  } else {
    // A socket that binds has no peer. Whether a wildcard matches that has not been recorded.
    truths.push(filter.localhost || filter.port !== undefined ? false : undefined);
  }
  return !truths.includes(false) && (truths.includes(undefined) ? undefined : true);
}
