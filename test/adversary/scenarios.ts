import { createHash } from 'node:crypto';
import { join, relative } from 'node:path';
import { FAMILIES, JOBS, MOUNT, RING } from './calls.js';
import { CLOSED_DESCRIPTOR, DIRECTORIES, KEYS } from './targets.js';

const FILE_RIGHTS = ['read_file', 'write_file', 'truncate', 'execute', 'resolve_unix', 'ioctl_dev'];
const MAKE_RIGHTS = ['reg', 'dir', 'sym', 'fifo', 'sock', 'char', 'block'].map((type) => `make_${type}`);
const RIGHTS = [...FILE_RIGHTS, ...MAKE_RIGHTS, 'read_dir', 'remove_file', 'remove_dir', 'refer'];
const PORT_RIGHTS = ['connect_tcp', 'bind_tcp', 'connect_send_udp', 'bind_udp'];

function createRandom(seed) {
  let draws = 0;
  const next = () => createHash('sha256').update(`${seed}/${draws++}`).digest().readUInt32LE() / 2 ** 32;
  const pick = (items) => items[Math.floor(next() * items.length)];
  return {
    pick,
    chance: (odds) => next() < odds,
    some: (items, odds) => items.filter(() => next() < odds),
    several: (counts, make) => Array.from({ length: pick(counts) }, make),
  };
}

/** A question and a stack of policies that bears on it, as plain data with paths relative to the fixture. */
export function drawScenario(seed) {
  const random = createRandom(seed);
  const question = drawQuestion(random);
  const stacks = {
    syscall: ['s', 's', 'ss', 'bs'],
    connect: ['l', 's', 's', 'ss', 'ls', 'ls', 'b', 'bl', 'bl', 'bl', 'bs', 'bls', 'bls'],
    env: ['b', 'b', 'bl', 'bs'],
    other: ['l', 'l', 'll', 's', 's', 'ss', 'ls', 'ls', 'b', 'b', 'b', 'b', 'bl', 'bl', 'bs', 'bls', 'bb'],
  };
  const draw = { l: drawLandlock, s: drawSeccomp, b: drawBwrap };
  const stack = random.pick(stacks[question.job] ?? stacks.other);
  const layers = [...stack].map((letter) => draw[letter](random, question));
  // Only the outermost launcher can open the host's files.
  if (stack === 'bb') layers[1].descriptors = [];
  const view = layers[0].mounts?.find(({ path, type }) => path === 'view' && type !== 'overlay');
  if (view && stack !== 'bb' && random.chance(0.4))
    question.through = join('view', relative(view.source, KEYS));
  return { question, layers };
}

function drawQuestion({ pick, chance, several }) {
  const job = pick([
    ...JOBS,
    'read',
    'read',
    'read',
    'write',
    'write',
    'create',
    'rename',
    'connect',
    'connect',
    'syscall',
  ]);
  if (job === 'connect' || job === 'bind') return { job, protocol: pick(['tcp', 'tcp', 'udp']) };
  if (job === 'syscall') {
    const call = pick(['ioctl', 'lseek', 'getpriority']);
    const first = call === 'getpriority' ? pick([0, 1, 2]) : CLOSED_DESCRIPTOR;
    return { job, call, args: [first, ...several([0, 1, 1, 2], () => pick([0, 1, 2, 3]))] };
  }
  if (['signal', 'env', 'ioctl'].includes(job) || (job === 'connectUnix' && chance(0.3))) return { job };
  const names = {
    read: ['file', '.'],
    list: ['.'],
    create: ['new', 'new', 'file'],
    mkdir: ['new'],
    symlink: ['new'],
    mknod: ['new'],
    rmdir: ['empty'],
    exec: ['tool'],
    connectUnix: ['socket'],
  };
  return {
    job,
    name: pick(names[job] ?? ['file']),
    ...(chance(0.12) && { through: 'links/keys' }),
    ...((job === 'link' || job === 'rename') && { to: pick([KEYS, 'home/app/src', 'out']) }),
    ...(job === 'mknod' && { type: pick(['fifo', 'socket']) }),
  };
}

function drawLandlock({ pick, chance, some, several }, { name }) {
  const handled = chance(0.6) ? RIGHTS : [...new Set([pick(RIGHTS), ...some(RIGHTS, 0.6)])];
  const grants = several([0, 1, 2, 3, 4], () => ({
    path: pick([...DIRECTORIES, 'out', 'view']),
    rights: some(handled, pick([0.3, 0.6, 0.9, 1])),
  }));
  if (['file', 'tool'].includes(name) && chance(0.15)) {
    const rights = some(FILE_RIGHTS, 0.4).filter((right) => handled.includes(right));
    grants.push({ path: join(KEYS, name), rights });
  }
  const handledNet = some(PORT_RIGHTS, pick([0, 0.7, 1, 1]));
  return {
    kind: 'landlock',
    handled,
    grants,
    system: some(['/proc', '/dev'], 0.6),
    handledNet,
    ports: some(['target', 'proxy', 'proxy', 'zero'], 0.3).map((port) => ({
      port,
      rights: some(handledNet, 0.7),
    })),
    scoped: some(['signal', 'abstract_unix_socket'], 0.5),
  };
}

function drawConditions({ pick, several }, { job, call }) {
  const equal = (index, value) => ({ index, op: 'SCMP_CMP_EQ', value });
  const masked = (index, value, valueTwo) => ({ index, op: 'SCMP_CMP_MASKED_EQ', value, valueTwo });
  if (job === 'syscall') {
    return several([1, 1, 2], () => {
      const [index, value] = [pick(call === 'lseek' ? [1, 2] : [1]), pick([0, 1, 2, 3])];
      const compared = { index, op: `SCMP_CMP_${pick(['NE', 'LE', 'GE'])}`, value };
      const condition = pick([equal(index, value), masked(index, 0xffffffff, value), compared]);
      return { names: [call], args: pick([[condition], [condition], []]) };
    });
  }
  if (['connect', 'bind', 'connectUnix'].includes(job)) {
    const families = pick([
      [1, 2],
      [1, 2, 10],
    ]);
    return pick([
      families.map((family) => ({ names: ['socket'], args: [equal(0, family)] })),
      families.map((family) => ({ names: ['socket'], args: [masked(0, 0xffffffff, family)] })),
      [{ names: ['socket'], args: [masked(2, 0xffffffff, 262)] }],
      [{ names: ['socket'], args: [equal(2, 262)] }],
      [1, 2].map((type) => ({ names: ['socket'], args: [masked(1, 0xf, type)] })),
      [1, 2].map((type) => ({ names: ['socket'], args: [equal(1, type | 0o2000000)] })),
    ]);
  }
  const flags = pick([
    [[3, 0]],
    [[3, 1]],
    [
      [3, 1],
      [3, 2],
    ],
    [[0o100, 0o100]],
    [
      [3, 1],
      [3, 2],
      [0o100, 0o100],
      [0o1000, 0o1000],
    ],
  ]);
  return [
    ...flags.flatMap(([mask, value]) => [
      { names: ['openat', 'open_by_handle_at'], args: [masked(2, mask, value)] },
      { names: ['open'], args: [masked(1, mask, value)] },
    ]),
    { names: pick([['openat2', 'creat'], ['openat2', 'creat'], ['openat2'], ['creat']]) },
  ];
}

function drawSeccomp(random, question) {
  const { pick, chance, some } = random;
  const conditional = question.job === 'syscall' || chance(0.35) ? drawConditions(random, question) : [];
  const taken = conditional.flatMap(({ names }) => names);
  const thoroughness = pick([0.6, 0.9, 1, 1]);
  const families = FAMILIES[question.job].filter((_, index) =>
    chance(index === 0 ? 0.85 : thoroughness - 0.3),
  );
  const refused = [...families, ...some([RING, RING, MOUNT], 0.5)].flatMap(([first, ...others]) => [
    first,
    ...some(others, thoroughness),
  ]);
  const names = [...new Set(refused)].filter((name) => !taken.includes(name));
  const action = pick(['ERRNO', 'ERRNO', 'ERRNO', 'ERRNO', 'KILL_PROCESS', 'TRAP']);
  return {
    kind: 'seccomp',
    isAllowList: chance(0.25),
    architectures: some(['SCMP_ARCH_X86', 'SCMP_ARCH_X32'], 0.3),
    rules: [...conditional, { names, action }],
  };
}

function drawBwrap({ pick, chance, some, several }, { job, name }) {
  const above = ['home', 'home/app', KEYS];
  const file = ['file', 'tool', 'socket'].includes(name) ? [join(KEYS, name)] : [];
  const drawMount = () =>
    pick([
      { type: 'bind', path: pick([...DIRECTORIES, ...file]) },
      { type: 'ro-bind', path: pick([...above, ...file]) },
      { type: 'ro-bind', path: pick([...above, ...file]) },
      { type: pick(['tmpfs', 'ro-tmpfs']), path: pick([...above, KEYS, 'links']) },
      file.length ? { type: pick(['null', 'blank']), path: file[0] } : { type: 'tmpfs', path: KEYS },
    ]);
  const views = [
    { type: pick(['bind', 'bind', 'ro-bind', 'overlay']), source: pick(above), path: 'view' },
    ...file.map((source) => ({ type: pick(['bind', 'ro-bind']), source, path: 'view-file' })),
  ];
  const inherited = [pick(['out', KEYS]), ...file.filter(() => name === 'file')];
  return {
    kind: 'bwrap',
    privileges: chance(0.6) ? 'confined' : pick(['default', 'no-capabilities', 'all-capabilities']),
    flags: some(['--unshare-pid', '--unshare-net'], 0.4),
    proc: pick(['host', 'own', 'none']),
    writable: chance(0.5),
    mounts: name ? [...several([0, 1, 1, 2, 2, 3], drawMount), ...some(views, 0.2)] : [],
    descriptors: name
      ? some(inherited, 0.1).map((path) => ({ path, append: path.endsWith('file') && chance(0.5) }))
      : [],
    variable: job === 'env' ? pick(['kept', 'unset', 'unset', 'replaced']) : 'kept',
    ...(job === 'connect' && chance(0.8) && { proxy: some(['127.0.0.1', 'localhost'], 0.6) }),
  };
}
