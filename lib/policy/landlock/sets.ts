import { constants } from 'node:os';
import { isWithin } from '../../support/paths.js';
import type { Disk, Entry } from '../disk.js';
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
import { FS, LATEST_ABI, NET, rightsOf, SCOPE } from './rights.js';
import type { Ruleset } from './ruleset.js';
import { IN_PARENT, LANDLOCK_TOPICS, listFileRights } from './sets-topics.js';

const { EACCES, EXDEV } = constants.errno;
const SYSCTLS = '/proc/sys';

/** A rule on a path. It has no entry if this host lacks the path. */
interface PlacedGrant {
  readonly path: string;
  readonly access: number;
  readonly rule: Rule;
  readonly entry?: Entry;
}

/** A language, and what the layer says of its members. */
type Row = readonly [Language, Decision];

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
    this.#abi = abi;
    this.#disk = disk;
    this.#findAliases = findAliases;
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
          this.#list(topic, 'net', NET.bind_udp, () => [[EVERYTHING, this.#grants.port(0, NET.bind_udp)]]),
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
    const onDirectory = topic.type === 'directory';
    const reach = (path: string, entry: Entry | undefined): Language => {
      if (path === '/') return EVERYTHING;
      if (entry && entry.type !== 'directory') return entry.type === topic.type ? literal(path) : NOTHING;
      return right & IN_PARENT || (entry && !onDirectory) ? beneath(path) : within(path);
    };
    const onFiles = this.#paths.some(({ entry }) => entry?.type === topic.type && !onDirectory);
    const rows = (): Row[] =>
      this.#listFileRows(right, ({ path, entry }) => {
        if (!entry) return and([reach(path, entry), PATH_EXISTS]);
        const { paths = [], complete = true } = this.#findAliases?.(entry) ?? {};
        const unseen = complete || entry.type !== topic.type ? NOTHING : doubtOtherNames(entry);
        return or([unseen, ...[path, ...paths].map((name) => reach(name, entry))]);
      });
    return this.#list(topic, 'fs', right, rows, onFiles || onDirectory ? topic.type : '');
  }

  #decideSysctls(topic: Topic, right: number): ClauseList {
    const names = ({ path, entry }: PlacedGrant): Language => {
      if (isWithin(SYSCTLS, path)) return EVERYTHING;
      if (!entry || !isWithin(path, SYSCTLS)) return NOTHING;
      const name = path.slice(SYSCTLS.length + 1).replace(/[./]/g, (mark) => (mark === '.' ? '/' : '.'));
      return entry.type === 'directory' ? sequence(literal(`${name}.`), EVERYTHING) : literal(name);
    };
    return this.#list(topic, 'fs', right, () => this.#listFileRows(right, names));
  }

  #listFileRows(right: number, reach: (grant: PlacedGrant) => Language): Row[] {
    // Once any file right is handled, so is refer.
    const handled = right === FS.refer ? this.#ruleset.handledFs !== 0 : this.#grants.handles(right);
    if (!handled) return [[EVERYTHING, this.#grants.path(this.#disk.root, right, '/')]];
    return [
      ...this.#paths
        .filter(({ access }) => access & right)
        .map((grant): Row => [reach(grant), { outcome: 'allow', rule: grant.rule }]),
      [EVERYTHING, this.#grants.missing('fs', right, 'there', right === FS.refer ? EXDEV : EACCES)],
    ];
  }

  #decidePorts(topic: Topic, right: number): ClauseList {
    const rows = (): Row[] => {
      if (!(this.#ruleset.handledNet & right)) return [[EVERYTHING, this.#grants.port(0, right)]];
      return [
        ...this.#ruleset.ports
          .filter(({ access }) => access & right)
          .sort((one, other) => one.port - other.port)
          .map(({ port, rule }): Row => [literal(String(port)), { outcome: 'allow', rule }]),
        [EVERYTHING, this.#grants.missing('net', right, 'on that port', EACCES)],
      ];
    };
    return this.#list(topic, 'net', right, rows);
  }

  #decideScope(topic: Topic, scope: number, outside: Language): ClauseList {
    return this.#list(topic, 'scope', scope, () => [
      [outside, this.#grants.scope(scope)],
      [EVERYTHING, { outcome: 'allow', rule: { text: 'the peer is inside the sandbox' } }],
    ]);
  }

  #list(
    topic: Topic,
    family: 'fs' | 'net' | 'scope',
    right: number,
    rows: () => Row[],
    variant = '',
  ): ClauseList {
    const key = `${topic.kind} ${family} ${right} ${variant}`;
    let list = this.#lists.get(key);
    if (!list) {
      const values = listValues(topic);
      list = [...this.#listOlderKernelRows(family, right), ...rows()]
        .filter(([language]) => language !== NOTHING)
        .map(([language, decision]): Clause => ({ accesses: new TextSet(language, values), decision }));
      this.#lists.set(key, list);
    }
    return list;
  }

  /** A right that this kernel lacks has its say only on a newer one. */
  #listOlderKernelRows(family: 'fs' | 'net' | 'scope', right: number): Row[] {
    const { handledFs, handledNet, scoped } = this.#ruleset;
    const handled = { fs: handledFs, net: handledNet, scope: scoped }[family] & right;
    if (!handled || rightsOf(this.#abi)[family] & right) return [];
    let needed = LATEST_ABI;
    while (rightsOf(needed - 1)[family] & right) needed--;
    const description = `the kernel has Landlock ABI ${needed}`;
    const rule = { text: `Landlock ABI ${this.#abi} lacks this right` };
    const outcome = family === 'fs' && right === FS.refer ? 'deny' : 'allow';
    return [[not(provided({ key: description, kind: 'circumstance', description })), { outcome, rule }]];
  }
}

function doubtOtherNames({ path, device, inode }: Entry): Language {
  return provided({
    key: `inode ${device} ${inode}`,
    kind: 'doubt',
    description: `a rule on ${path} holds for its other hard links too, and not all of them were found`,
  });
}
