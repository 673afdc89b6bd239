import {
  ABSTRACT_SOCKET,
  type ClauseList,
  listValues,
  type PolicySets,
  pathTopic,
  type SetOptions,
  type Topic,
} from '../../sets/index.js';
import { ADDRESS, type Field, VNODE_TYPE } from '../language/fields.js';
import { type Leaf, listLeaves } from '../language/filter.js';
import { EXEC, INTERPRET, OPERATIONS, type Operation, WRITE_DATA } from '../language/operations.js';
import type { Profile, Statement } from '../language/profile.js';
import { ESCAPE, identifyLevel, type Level, listClauses } from './clauses.js';
import { FilterTranslator } from './filters.js';
import { FOLLOWED_HOST_PATHS, HOST_PATHS } from './spelling.js';
import { listTopics, toSubject } from './topics.js';

/** The levels that decide an operation, and what their filters ask about. */
interface Chain {
  /** Equal for two operations with the same rules. */
  readonly key: string;
  readonly levels: readonly Level[];
  /** One leaf for each field, and for each side of an address. */
  readonly leaves: readonly Leaf[];
}

const NO_CHAIN: Chain = { key: '', levels: [], leaves: [] };

/** What a profile decides. Paths are spelt as this host spells them, so /tmp/x stands for /private/tmp/x. */
export class SbplSets implements PolicySets {
  readonly #profile: Profile;
  readonly #worker: boolean;
  readonly #translator: FilterTranslator;
  readonly #statements = new Map<Operation, Statement[]>();
  readonly #chains = new Map<Operation, Chain>();
  readonly #identities = new Map<Level, string>();
  readonly #lists = new Map<string, readonly ClauseList[]>();

  constructor(profile: Profile, { anyHost, caseSensitive }: SetOptions) {
    this.#profile = profile;
    this.#worker = !anyHost;
    this.#translator = new FilterTranslator(!caseSensitive);
    for (const statement of profile.statements) {
      for (const operation of statement.operations) {
        const list = this.#statements.get(operation);
        if (list) list.push(statement);
        else this.#statements.set(operation, [statement]);
      }
    }
  }

  topics(): Topic[] {
    const operations = [...new Set(OPERATIONS.values())].filter(({ parent }) => parent);
    return [
      ...operations.flatMap((operation) => listTopics(operation, this.#findChain(operation).leaves)),
      ...[EXEC, INTERPRET].map(({ name }) => ({ ...pathTopic(name, 'file'), modifier: ESCAPE })),
    ];
  }

  decide(topic: Topic): readonly ClauseList[] {
    const operation = findOperation(topic.operation);
    if (!operation) return [];
    const chain = this.#findChain(operation);
    const key = describeView(chain, operation, topic);
    let lists = this.#lists.get(key);
    if (!lists) {
      const subject = toSubject(topic)?.ofWorker(this.#worker);
      if (!subject) return [];
      const view = { operation, subject, valued: topic.kind !== ABSTRACT_SOCKET };
      const paths = topic.type === 'symlink' ? HOST_PATHS : FOLLOWED_HOST_PATHS;
      lists = [
        listClauses({
          levels: chain.levels,
          holes: this.#profile.holes,
          modifier: topic.modifier,
          values: topic.kind === 'path' ? paths : listValues(topic),
          translate: (filter) => this.#translator.translate(filter, view),
        }),
      ];
      this.#lists.set(key, lists);
    }
    return lists;
  }

  fingerprint(name: string): string {
    const identities = this.#findChain(findOperation(name)).levels.map((level) => {
      const identity = this.#identities.get(level) ?? identifyLevel(level, this.#profile.holes);
      this.#identities.set(level, identity);
      return identity;
    });
    return identities.join();
  }

  #findChain(operation: Operation | undefined): Chain {
    if (!operation) return NO_CHAIN;
    let chain = this.#chains.get(operation);
    if (chain) return chain;
    const { holes, version } = this.#profile;
    const above = this.#findChain(operation.parent);
    const statements = this.#statements.get(operation) ?? [];
    const exception = operation.exception(version);
    const levels = [{ operation, statements, exception }, ...above.levels];
    if (statements.length > 0 || exception) {
      const leaves = [...above.leaves, ...statements.flatMap(({ filter }) => listLeaves(filter))];
      const distinct = new Map(
        leaves.map((leaf) => [leaf.kind === 'address' ? leaf.side : leaf.field, leaf]),
      );
      chain = { key: operation.name, levels, leaves: [...distinct.values()] };
    } else {
      chain = { ...above, key: holes.length > 0 ? `${above.key}>` : above.key, levels };
    }
    this.#chains.set(operation, chain);
    return chain;
  }
}

function findOperation(name: string): Operation | undefined {
  return name === 'truncate' ? WRITE_DATA : OPERATIONS.get(name);
}

/** All that the clauses of a topic depend on. Most topics share theirs with many others. */
function describeView({ key, leaves }: Chain, operation: Operation, topic: Topic): string {
  const asks = (field: Field): boolean => leaves.some((leaf) => leaf.field === field);
  const type = asks(VNODE_TYPE) ? topic.type : topic.type === 'symlink';
  const address = asks(ADDRESS) && `${topic.protocol} ${topic.host}`;
  const fields = leaves.map(({ field }) => (field && operation.has(field) ? 1 : 0)).join('');
  return `${key} ${topic.kind} ${topic.modifier} ${type} ${address} ${fields}`;
}
