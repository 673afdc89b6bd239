import { constants } from 'node:os';
import { isWithin, parentDirectory } from '../../support/paths.js';
import type { Disk, DiskEntry } from '../disk.js';
import type { Decision, Rule } from '../policy.js';
import {
  ABSTRACT_SOCKET,
  and,
  beneath,
  type Clause,
  type ClauseList,
  EVERYTHING,
  type Language,
  listValues,
  literal,
  NOTHING,
  not,
  or,
  type PolicySets,
  provided,
  type SetOptions,
  sequence,
  TextSet,
  type Topic,
  within,
} from '../sets/index.js';
import { Grants } from './grants.js';
import { type Family, FILE_RIGHTS, FS, getAbiRights, LATEST_ABI, NET, SCOPE } from './rights.js';
import type { Ruleset } from './ruleset.js';
import { IN_PARENT, LANDLOCK_TOPICS, listFileRights } from './sets-topics.js';

const { EACCES, EXDEV } = constants.errno;
const SYSCTLS = '/proc/sys';

/** A rule on a path. It has no entry if this host lacks the path. */
interface PlacedGrant {
  readonly path: string;
  readonly access: number;
  readonly rule: Rule;
  readonly entry?: DiskEntry;
}

const PATH_EXISTS = provided({
  key: 'paths exist',
  kind: 'circumstance',
  description: "the rule's path exists, which on this host it does not",
});

/** What one Landlock layer decides. */
export class LandlockSets implements PolicySets {
  readonly #ruleset: Ruleset;
  readonly #grants: Grants;
  /** The deepest first, since the nearest rule is the one to name. */
  readonly #paths: readonly PlacedGrant[];
  readonly #abi: number;
  readonly #disk: Disk;
  readonly #findAliases: SetOptions['findAliases'];
  readonly #grantedTypes: ReadonlySet<Topic['type']>;
  readonly #clauses = new Map<string, Clause<TextSet>[]>();
  readonly #lists = new Map<string, ClauseList>();

  /** The ruleset may have rights that are newer than `abi`, which is the kernel's. */
  constructor(
    { ruleset, missing }: { readonly ruleset: Ruleset; readonly missing: readonly PlacedGrant[] },
    abi: number,
    disk: Disk,
    { anyHost, findAliases }: SetOptions,
  ) {
    this.#ruleset = ruleset;
    this.#grants = new Grants(ruleset);
    const present = ruleset.paths.map((grant) => ({ ...grant, path: grant.entry.path }));
    this.#paths = [...present, ...(anyHost ? missing : [])].sort(
      (one, other) => other.path.length - one.path.length || (one.path < other.path ? -1 : 1),
    );
    this.#grantedTypes = new Set(present.map(({ entry }) => entry.type));
    this.#abi = abi;
    this.#disk = disk;
    this.#findAliases = findAliases;
  }

  /** The ruleset on a host that has every path. What is missing here may be a directory there, or a file. */
  assumeAllPaths(): Ruleset {
    const imagine = (path: string, type: DiskEntry['type']): DiskEntry => {
      const above = parentDirectory(path);
      const parent = this.#disk.locate(above).entry ?? imagine(above, 'directory');
      return { path, parent, type, device: parent.device, inode: `${type} ${path}` };
    };
    const paths = this.#paths.flatMap(({ entry, ...grant }) =>
      entry
        ? { ...grant, entry }
        : [
            { ...grant, entry: imagine(grant.path, 'directory') },
            { ...grant, entry: imagine(grant.path, 'file'), access: grant.access & FILE_RIGHTS },
          ],
    );
    return { ...this.#ruleset, paths: paths.filter(({ access }) => access) };
  }

  topics(): readonly Topic[] {
    return LANDLOCK_TOPICS;
  }

  decide(topic: Topic): readonly ClauseList[] {
    const { operation, kind, protocol } = topic;
    if (topic.modifier) return [];
    if (kind === 'path') return listFileRights(topic).map((right) => this.#decidePaths(topic, right));
    if (kind === 'sysctl_name' && (operation === 'sysctl-read' || operation === 'sysctl-write')) {
      return [this.#decideSysctls(topic, operation === 'sysctl-read' ? FS.read_file : FS.write_file)];
    }
    switch (`${operation} ${kind}`) {
      case 'network-bind local_ip':
        return [this.#decidePorts(topic, protocol === 'tcp' ? NET.bind_tcp : NET.bind_udp)];
      case 'network-outbound remote_ip':
        if (protocol === 'tcp') return [this.#decidePorts(topic, NET.connect_tcp)];
        return [
          this.#decidePorts(topic, NET.connect_send_udp),
          // Connecting binds the socket to a port of the kernel's choice.
          this.#list(topic, 'net', NET.bind_udp, () => [
            makeClause(topic, EVERYTHING, this.#grants.port(0, NET.bind_udp)),
          ]),
        ];
      case `network-outbound ${ABSTRACT_SOCKET}`:
        return [this.#decideScope(topic, SCOPE.abstract_unix_socket, EVERYTHING)];
      case 'signal target':
        return [this.#decideScope(topic, SCOPE.signal, or([literal('others'), literal('initproc')]))];
      default:
        return [];
    }
  }

  #decidePaths(topic: Topic, right: number): ClauseList {
    const inParent = (right & IN_PARENT) !== 0;
    // A type on which no rule sits is treated like any other such type.
    const type = !inParent && this.#grantedTypes.has(topic.type) ? topic.type : undefined;
    const reach = (path: string, entry: DiskEntry | undefined): Language => {
      if (path === '/') return EVERYTHING;
      if (entry && entry.type !== 'directory') return entry.type === type ? literal(path) : NOTHING;
      return inParent || (entry && type !== 'directory') ? beneath(path) : within(path);
    };
    const reachAliases = ({ path, entry }: PlacedGrant): Language => {
      if (!entry) return and([reach(path, entry), PATH_EXISTS]);
      const { paths = [], complete = true } = this.#findAliases?.(entry) ?? {};
      const unseen = complete || entry.type !== type ? NOTHING : doubtOtherNames(entry);
      return or([unseen, ...[path, ...paths].map((name) => reach(name, entry))]);
    };
    const shape = `${inParent} ${type}`;
    return this.#list(
      topic,
      'fs',
      right,
      () => this.#listFileClauses(topic, right, shape, reachAliases),
      shape,
    );
  }

  #decideSysctls(topic: Topic, right: number): ClauseList {
    const names = ({ path, entry }: PlacedGrant): Language => {
      if (isWithin(SYSCTLS, path)) return EVERYTHING;
      if (!entry || !isWithin(path, SYSCTLS)) return NOTHING;
      const name = path.slice(SYSCTLS.length + 1).replace(/[./]/g, (mark) => (mark === '.' ? '/' : '.'));
      return entry.type === 'directory' ? sequence(literal(`${name}.`), EVERYTHING) : literal(name);
    };
    return this.#list(topic, 'fs', right, () => this.#listFileClauses(topic, right, 'sysctl', names));
  }

  /** `shape` names what `reach` does. Many rights have the same, and share the clause of each rule. */
  #listFileClauses(
    topic: Topic,
    right: number,
    shape: string,
    reach: (grant: PlacedGrant) => Language,
  ): Clause[] {
    // Once any file right is handled, so is refer.
    const handled = right === FS.refer ? this.#ruleset.handledFs !== 0 : this.#grants.handles(right);
    if (!handled) return [makeClause(topic, EVERYTHING, this.#grants.path(this.#disk.root, right, '/'))];
    const known = this.#clauses.get(shape) ?? [];
    this.#clauses.set(shape, known);
    const clauses: Clause[] = [];
    for (const [index, grant] of this.#paths.entries()) {
      if (!(grant.access & right)) continue;
      known[index] ??= makeClause(topic, reach(grant), { outcome: 'allow', rule: grant.rule });
      if (known[index].accesses.language !== NOTHING) clauses.push(known[index]);
    }
    const refusal = this.#grants.missing('fs', right, 'there', right === FS.refer ? EXDEV : EACCES);
    return [...clauses, makeClause(topic, EVERYTHING, refusal)];
  }

  #decidePorts(topic: Topic, right: number): ClauseList {
    return this.#list(topic, 'net', right, () => {
      if (!(this.#ruleset.handledNet & right))
        return [makeClause(topic, EVERYTHING, this.#grants.port(0, right))];
      return [
        ...this.#ruleset.ports
          .filter(({ access }) => access & right)
          .map(({ port, rule }) => makeClause(topic, literal(String(port)), { outcome: 'allow', rule })),
        makeClause(topic, EVERYTHING, this.#grants.missing('net', right, 'on that port', EACCES)),
      ];
    });
  }

  #decideScope(topic: Topic, scope: number, outside: Language): ClauseList {
    return this.#list(topic, 'scope', scope, () => [
      makeClause(topic, outside, this.#grants.scope(scope)),
      makeClause(topic, EVERYTHING, { outcome: 'allow', rule: { text: 'the peer is inside the sandbox' } }),
    ]);
  }

  #list(topic: Topic, family: Family, right: number, make: () => Clause[], variant = ''): ClauseList {
    const key = `${topic.kind} ${family} ${right} ${variant}`;
    const list = this.#lists.get(key) ?? [...this.#decideOnOlderKernel(topic, family, right), ...make()];
    this.#lists.set(key, list);
    return list;
  }

  /** A right that this kernel lacks has its say only on a newer one. */
  #decideOnOlderKernel(topic: Topic, family: Family, right: number): Clause[] {
    const { handledFs, handledNet, scoped } = this.#ruleset;
    const handled = { fs: handledFs, net: handledNet, scope: scoped }[family] & right;
    if (!handled || getAbiRights(this.#abi)[family] & right) return [];
    let needed = LATEST_ABI;
    while (getAbiRights(needed - 1)[family] & right) needed--;
    const description = `the kernel has Landlock ABI ${needed}`;
    const rule = { text: `Landlock ABI ${this.#abi} lacks this right` };
    const outcome = family === 'fs' && right === FS.refer ? 'deny' : 'allow';
    const newer = provided({ key: description, kind: 'circumstance', description });
    return [makeClause(topic, not(newer), { outcome, rule })];
  }
}

function makeClause(topic: Topic, language: Language, decision: Decision): Clause<TextSet> {
  return { accesses: new TextSet(language, listValues(topic)), decision };
}

function doubtOtherNames({ path, device, inode }: DiskEntry): Language {
  return provided({
    key: `inode ${device} ${inode}`,
    kind: 'doubt',
    description: `a rule on ${path} holds for its other hard links too, and not all of them were found`,
  });
}
