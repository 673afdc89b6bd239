import { ADDRESS, type Field } from '../language/fields.js';
import { type Filter, findBounds, listAlternatives } from '../language/filter.js';
import type { Operation } from '../language/operations.js';
import type { RuleOutcome, Statement } from '../language/profile.js';
import { lacks, pickSeparator } from './match.js';
import { fileUnder } from './part-index.js';
import { Radix } from './radix.js';
import type { Subject } from './subject.js';

/** One of a statement's alternative filters. */
export interface Alternative {
  readonly statement: Statement;
  readonly outcome: RuleOutcome;
  readonly filter: Filter;
  /** The filter's place among the statement's, counted from 1, and how many those are. */
  readonly position: number;
  readonly count: number;
}

interface FieldIndex {
  readonly field: Field;
  readonly radix: Radix<Alternative>;
  readonly all: Alternative[];
}

/** The filtered statements on one operation, filed so that a query meets only those that could match it. */
export class RuleIndex {
  readonly #byField: FieldIndex[] = [];
  readonly #unfiled: Alternative[] = [];

  /** The statements must be in order. */
  constructor(statements: readonly Statement[]) {
    for (const statement of statements) {
      const filters = statement.filter ? listAlternatives(statement.filter) : [];
      for (const [index, filter] of filters.entries()) {
        this.#file({
          statement,
          outcome: statement.outcome,
          filter,
          position: index + 1,
          count: filters.length,
        });
      }
    }
  }

  /** Lists of clauses, each in the order of the profile. */
  candidates(operation: Operation, subject: Subject): Alternative[][] {
    const found = [this.#unfiled];
    for (const { field, radix, all } of this.#byField) {
      if (field !== subject.field) {
        if (!lacks(field, operation, subject)) found.push(all);
      } else if (subject.address) {
        const { port } = subject.address;
        if (port === undefined) found.push(all);
        else radix.find(String(port), found);
      } else {
        for (const key of subject.keys)
          radix.find(key, found, subject.open ? pickSeparator(field) : undefined);
      }
    }
    return found;
  }

  #file(clause: Alternative): void {
    const { filter } = clause;
    const bounds = findBounds(filter);
    if (filter.kind === 'address' && filter.port !== undefined) {
      this.#fileByField(ADDRESS, clause).add(String(filter.port), clause, 'literal');
    } else if (bounds) {
      for (const leaf of bounds) fileUnder(leaf, clause, this.#fileByField(leaf.field, clause));
    } else {
      this.#unfiled.push(clause);
    }
  }

  #fileByField(field: Field, clause: Alternative): Radix<Alternative> {
    let index = this.#byField.find((each) => each.field === field);
    if (!index) {
      index = { field, radix: new Radix(), all: [] };
      this.#byField.push(index);
    }
    if (index.all.at(-1) !== clause) index.all.push(clause);
    return index.radix;
  }
}
