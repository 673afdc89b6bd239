import { ADDRESS, type Field } from '../language/fields.js';
import { alternativesOf, boundsOf, type Filter } from '../language/filter.js';
import type { Operation } from '../language/operations.js';
import type { Outcome, Statement } from '../language/profile.js';
import { lacks, separatorOf } from './match.js';
import { fileUnder } from './part-index.js';
import { Radix } from './radix.js';
import type { Subject } from './subject.js';

/** One of a statement's alternative filters. */
export interface Clause {
  readonly statement: Statement;
  readonly outcome: Outcome;
  readonly filter: Filter;
  /** The filter's place among the statement's, counted from 1, and how many those are. */
  readonly position: number;
  readonly count: number;
}

interface Shelf {
  readonly field: Field;
  readonly radix: Radix<Clause>;
  readonly all: Clause[];
}

/** The filtered statements on one operation, filed so that a query meets only those that could match it. */
export class RuleIndex {
  readonly #shelves: Shelf[] = [];
  readonly #unfiled: Clause[] = [];

  /** The statements must be in order. */
  constructor(statements: readonly Statement[]) {
    for (const statement of statements) {
      const filters = statement.filter ? alternativesOf(statement.filter) : [];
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
  candidates(operation: Operation, subject: Subject): Clause[][] {
    const found = [this.#unfiled];
    for (const { field, radix, all } of this.#shelves) {
      if (field !== subject.field) {
        if (!lacks(field, operation, subject)) found.push(all);
      } else if (subject.address) {
        const { port } = subject.address;
        if (port === undefined) found.push(all);
        else radix.find(String(port), found);
      } else {
        for (const key of subject.keys) radix.find(key, found, subject.open ? separatorOf(field) : undefined);
      }
    }
    return found;
  }

  #file(clause: Clause): void {
    const { filter } = clause;
    const bounds = boundsOf(filter);
    if (filter.kind === 'address' && filter.port !== undefined) {
      this.#shelve(ADDRESS, clause).add(String(filter.port), clause, 'literal');
    } else if (bounds) {
      for (const leaf of bounds) fileUnder(leaf, clause, this.#shelve(leaf.field, clause));
    } else {
      this.#unfiled.push(clause);
    }
  }

  #shelve(field: Field, clause: Clause): Radix<Clause> {
    let shelf = this.#shelves.find((each) => each.field === field);
    if (!shelf) {
      shelf = { field, radix: new Radix(), all: [] };
      this.#shelves.push(shelf);
    }
    if (shelf.all.at(-1) !== clause) shelf.all.push(clause);
    return shelf.radix;
  }
}
