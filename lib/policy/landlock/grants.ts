import { constants } from 'node:os';
import type { DiskEntry } from '../disk.js';
import type { Decision, Rule } from '../policy.js';
import { type Family, listRightNames, SCOPE, TABLES } from './rights.js';
import type { PathGrant, PortGrant, Ruleset } from './ruleset.js';

const { EACCES, EPERM } = constants.errno;

function groupBy<Key, Item>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

/** Looks up which rule of a layer grants a right. */
export class Grants {
  readonly #ruleset: Ruleset;
  readonly #byInode: Map<number | string, PathGrant[]>;
  readonly #byPort: Map<number, PortGrant[]>;
  #byPath: Map<string, PathGrant[]> | undefined;
  /** What the denials of one set of rights have in common. */
  readonly #refusals = new Map<number, Rule>();

  constructor(ruleset: Ruleset) {
    this.#ruleset = ruleset;
    this.#byInode = groupBy(ruleset.paths, (grant) => grant.entry.inode);
    this.#byPort = groupBy(ruleset.ports, (grant) => grant.port);
  }

  handles(rights: number): boolean {
    return (this.#ruleset.handledFs & rights) !== 0;
  }

  /** The union of the rules on an inode and on its ancestors, up to `top` if that is one of them. */
  granted(start: DiskEntry, top?: DiskEntry): number {
    let access = 0;
    for (let entry: DiskEntry | undefined = start; entry; entry = entry.parent) {
      for (const grant of this.#byInode.get(entry.inode) ?? []) {
        if (grant.entry.device === entry.device) access |= grant.access;
      }
      if (entry === top) break;
    }
    return access;
  }

  /** Decides rights on an entry. The nearest rule that completes them is the one that decided. */
  path(start: DiskEntry, rights: number, shownAs: string): Decision {
    let needed = rights & this.#ruleset.handledFs;
    if (!needed) return unhandled('fs', rights);
    for (let entry: DiskEntry | undefined = start; entry; entry = entry.parent) {
      const grants = this.#byInode.get(entry.inode);
      if (!grants) continue;
      for (const grant of grants) {
        if (grant.entry.device === entry.device) needed &= ~grant.access;
        if (!needed) return { outcome: 'allow', rule: grant.rule };
      }
    }
    return this.#replaced(start, needed, shownAs) ?? this.missing('fs', needed, `on ${shownAs}`, EACCES);
  }

  /** A rule holds on to the inode that its path had when the sandbox started. */
  #replaced(start: DiskEntry, needed: number, shownAs: string): Decision | undefined {
    this.#byPath ??= groupBy(this.#ruleset.paths, (grant) => grant.entry.path);
    for (let entry: DiskEntry | undefined = start; entry; entry = entry.parent) {
      const grant = this.#byPath.get(entry.path)?.find(({ access }) => access & needed);
      if (!grant) continue;
      const missing = listRightNames(TABLES.fs, needed);
      const text = `no rule grants ${missing.join(' and ')} on ${shownAs}: ${entry.path} has been replaced, and its rule stays with the old inode, where one on its directory would hold`;
      return { outcome: 'deny', errno: EACCES, rule: { ...grant.rule, text, missing } };
    }
    return undefined;
  }

  port(port: number, right: number): Decision {
    if (!(this.#ruleset.handledNet & right)) return unhandled('net', right);
    const grant = this.#byPort.get(port)?.find(({ access }) => access & right);
    return grant
      ? { outcome: 'allow', rule: grant.rule }
      : this.missing('net', right, `on port ${port}`, EACCES);
  }

  scope(scope: number): Decision {
    const [name] = listRightNames(SCOPE, scope);
    if (!(this.#ruleset.scoped & scope)) return { outcome: 'allow', rule: { text: `${name} is not scoped` } };
    const text = `${name} is scoped, and the peer is outside the sandbox`;
    return { outcome: 'deny', errno: EPERM, rule: { text, ...this.#ruleset.handler?.('scope', scope) } };
  }

  missing(family: 'fs' | 'net', rights: number, where: string, errno: number): Decision {
    const key = family === 'fs' ? rights : -rights;
    let shared = this.#refusals.get(key);
    if (!shared) {
      const missing = listRightNames(TABLES[family], rights);
      shared = {
        text: `no rule grants ${missing.join(' and ')} `,
        ...this.#ruleset.handler?.(family, rights),
        missing,
      };
      this.#refusals.set(key, shared);
    }
    return { outcome: 'deny', errno, rule: { ...shared, text: shared.text + where } };
  }
}

function unhandled(family: Family, rights: number): Decision {
  const names = listRightNames(TABLES[family], rights).join(' and ');
  return { outcome: 'allow', rule: { text: `the ruleset does not handle ${names}, so it stays allowed` } };
}
