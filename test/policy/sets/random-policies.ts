// Small random policies over a few names, and every question that can tell two of them apart.
import fc from 'fast-check';

/** How many cases a property tries. The long form sets POLICYWITNESS_RUNS. */
export const runs = (short) => ({
  seed: Number(process.env.POLICYWITNESS_SEED ?? 1),
  numRuns: Number(process.env.POLICYWITNESS_RUNS ?? short),
});

const pick = fc.constantFrom;
const list = (item, minLength, maxLength) => fc.array(item, { minLength, maxLength, size: 'max' });

export function listPaths(names, depth) {
  if (depth === 0) return [];
  return names.flatMap((name) => ['', ...listPaths(names, depth - 1)].map((rest) => `/${name}${rest}`));
}

export const { regex } = fc.letrec((tie) => ({
  regex: list(tie('branch'), 1, 2).map((branches) => branches.join('|')),
  branch: list(tie('piece'), 1, 4).map((pieces) => pieces.join('')),
  piece: fc.tuple(tie('atom'), pick('', '', '', '*', '+', '?')).map((parts) => parts.join('')),
  atom: fc.oneof(
    { maxDepth: 2 },
    { weight: 6, arbitrary: pick('a', 'b', 'B', '/', '/a', '.', '\\.k', '[^/]', '[a-b]', '[^A]', '^', '$') },
    { weight: 1, arbitrary: tie('regex').map((inner) => `(${inner})`) },
  ),
}));

const rulePath = pick(
  '/',
  '/a',
  '/a/b',
  '/A/a',
  '/b',
  '/b/a.k',
  '/ab',
  '/private/tmp/a',
  '/tmp/b',
  '/private',
);
const combined = (leaf) =>
  fc.letrec((tie) => ({
    filter: fc.oneof(
      { maxDepth: 2 },
      { weight: 4, arbitrary: leaf },
      tie('filter').map((inner) => `(require-not ${inner})`),
      fc
        .tuple(pick('all', 'any'), list(tie('filter'), 2, 3))
        .map(([kind, parts]) => `(require-${kind} ${parts.join(' ')})`),
    ),
  })).filter;

const fileFilter = combined(
  fc.oneof(
    {
      weight: 5,
      arbitrary: fc
        .tuple(pick('subpath', 'literal', 'prefix'), rulePath)
        .map(([k, path]) => `(${k} "${path}")`),
    },
    { weight: 3, arbitrary: regex.map((source) => `(regex #"${source}")`) },
    pick('(vnode-type DIRECTORY)', '(vnode-type REGULAR-FILE)', '(extension "e")', '(regex #"a\\d")'),
  ),
);
const nameFilter = (field) =>
  combined(pick(`(${field} "a.b")`, `(${field} "b")`, `(${field}-prefix "a")`, `(${field}-regex #"b$")`));
const addressFilter = combined(
  fc.oneof(
    fc
      .tuple(pick('remote', 'local'), pick('ip', 'tcp', 'udp4'), pick('*', 'localhost'), pick('*', '80', '0'))
      .map(([side, transport, host, port]) => `(${side} ${transport} "${host}:${port}")`),
    pick('(remote unix-socket)', '(subpath "/a")'),
  ),
);
const statement = (operations, filter) =>
  fc
    .tuple(pick('allow', 'deny'), pick(...operations.split(' ')), list(filter, 0, 2))
    .map(([outcome, operation, filters]) => `(${[outcome, operation, ...filters].join(' ')})`);

export const sbplRule = fc.oneof(
  {
    weight: 14,
    arbitrary: statement(
      'file* file-read* file-read* file-read-data file-write* file-write-create file-link process-exec default',
      fileFilter,
    ),
  },
  { weight: 2, arbitrary: statement('mach-lookup mach*', nameFilter('global-name')) },
  { weight: 1, arbitrary: statement('sysctl-read sysctl*', nameFilter('sysctl-name')) },
  { weight: 1, arbitrary: statement('ipc-posix-shm* ipc*', nameFilter('ipc-posix-name')) },
  {
    weight: 3,
    arbitrary: statement('network* network-outbound network-bind network-inbound', addressFilter),
  },
  { weight: 1, arbitrary: statement('signal', combined(pick('(target self)', '(target others)'))) },
  pick(
    '(allow lsopen)',
    '(deny job-creation)',
    '(allow default)',
    '(import "absent.sb")',
    '(import "bsd.sb")',
  ),
);

export const sbpl = (rules) => ({ format: 'sbpl', sbpl_source: ['(version 1)', ...rules].join('\n') });

/** Two lists that mostly differ by one edit, as the versions of a real policy do. */
export function editedPair(item, maxLength) {
  const edit = ([items, other, from, to, kind]) => {
    const at = from % (items.length + 1);
    const rest = items.toSpliced(at, 1);
    if (kind === 'add') return [items, items.toSpliced(at, 0, other[0])];
    if (kind === 'drop') return [items.toSpliced(at, 0, other[0]), items];
    if (kind === 'swap') return [items, items.toSpliced(at, 1, other[0])];
    if (kind === 'move')
      return [items, rest.toSpliced(to % (rest.length + 1), 0, ...items.slice(at, at + 1))];
    return [items, other];
  };
  const lists = list(item, 1, maxLength);
  return fc
    .tuple(lists, lists, fc.nat(20), fc.nat(20), pick('add', 'drop', 'swap', 'move', 'other'))
    .map(edit);
}

export const SBPL_PATHS = [
  '/',
  ...listPaths(['a', 'b', 'A', 'ab', 'a.k'], 2),
  '/a/b/a',
  '/b/a.k/x',
  '/private/x',
];
const query = (operation, kind, value) => ({ operation, filter: { kind, value } });
const NAMES = ['a', 'a.b', 'a.c', 'b', 'cb', 'c'];

export const SBPL_QUERIES = [
  ...['file-read-data', 'file-read-metadata', 'file-write-create', 'file-link', 'process-exec*'].flatMap(
    (operation) =>
      [...SBPL_PATHS, '/private/tmp/a', '/private/tmp/b'].map((path) => query(operation, 'path', path)),
  ),
  ...NAMES.flatMap((name) => [
    query('mach-lookup', 'global_name', name),
    query('sysctl-read', 'sysctl_name', name),
    query('ipc-posix-shm-read-data', 'ipc_posix_name', name),
  ]),
  ...['127.0.0.1', '[::1]', '192.0.2.1'].flatMap((host) =>
    [0, 80, 81].flatMap((port) =>
      ['tcp', 'udp'].flatMap((protocol) => [
        { operation: 'network-outbound', filter: { kind: 'remote_ip', value: `${host}:${port}`, protocol } },
        { operation: 'network-bind', filter: { kind: 'local_ip', value: `${host}:${port}`, protocol } },
      ]),
    ),
  ),
  ...['/a/x', '/b'].map((path) => query('network-outbound', 'path', path)),
  ...['self', 'others', 'children'].map((target) => query('signal', 'target', target)),
  ...['lsopen', 'process-fork', 'iokit-open-service'].map((operation) => query(operation, 'none')),
];

export const LANDLOCK_TREE = { 'a/b/f': '', 'a/f': '', 'b/f': '', c: {} };
export const LANDLOCK_PLACES = ['', '/a', '/a/b', '/a/b/f', '/a/f', '/b', '/b/f', '/c', '/none', '/a/none/x'];
const FILE_RIGHTS = `read_file read_dir write_file truncate make_reg make_dir make_sym make_fifo remove_file
  remove_dir refer ioctl_dev`.split(/\s+/);
const rights = fc.oneof(
  fc.subarray(FILE_RIGHTS, { minLength: 1 }),
  pick(...FILE_RIGHTS).map((one) => [one]),
);
const portRights = fc.subarray(['bind_tcp', 'connect_tcp'], { minLength: 1 });

/** One entry of a Landlock document, with its paths relative to `LANDLOCK_TREE`. */
export const landlockRule = fc.oneof(
  { weight: 8, arbitrary: fc.record({ allowedAccess: rights, place: pick(...LANDLOCK_PLACES) }) },
  { weight: 2, arbitrary: fc.record({ allowedAccess: fc.constant(['refer']), place: pick('', '/a') }) },
  fc.record({ allowedAccess: portRights, port: pick([80], [81], [0, 80]) }),
  fc.record({ handledAccessFs: rights }),
  fc.record({ scoped: pick(['signal'], ['abstract_unix_socket']) }),
);

export function landlock(rules, root) {
  const entries = {
    pathBeneath: rules.flatMap(({ place, allowedAccess }) =>
      place === undefined ? [] : { allowedAccess, parent: [root + place] },
    ),
    netPort: rules.filter((rule) => rule.port),
    ruleset: rules.filter((rule) => !rule.allowedAccess),
  };
  const present = Object.entries(entries).filter(([, items]) => items.length > 0);
  return {
    format: 'landlock',
    config: Object.fromEntries(present.length ? present : [['ruleset', [{ scoped: ['signal'] }]]]),
  };
}
