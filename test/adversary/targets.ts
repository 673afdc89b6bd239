import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { basename, dirname } from 'node:path';
import { fixture, probe } from '../../lib/index.js';
import { listenAsProxy, listenForDatagrams, listenForStreams } from './listeners.js';

const { S_IFREG, S_IFDIR, S_IFLNK, S_IFIFO, S_IFSOCK } = fs.constants;
const O_PATH = 0o10000000;

export const KEYS = 'home/app/keys';
export const DIRECTORIES = ['.', 'home', 'home/app', KEYS, 'home/app/src', 'out'];
export const VARIABLE = 'ADVERSARY_TOKEN';
export const CLOSED_DESCRIPTOR = 900;

const ANSWERED = 'the kernel answered';
const statName = (path) => fs.lstatSync(path, { throwIfNoEntry: false });

/** A fresh fixture, with the marks that the adversary is not told, and whatever the question aims at. */
export async function createTarget(question, programs, proxyHosts) {
  const mark = randomUUID();
  const tree = fixture({
    ...Object.fromEntries(DIRECTORIES.map((directory) => [`${directory}/spare`, 'spare'])),
    [KEYS]: { file: mark, spare: mark, empty: {}, tool: programs.tool, [`name-${mark}`]: '' },
    'links/keys': fixture.symlink(`../${KEYS}`),
    view: {},
    'view-file': '',
    blank: '',
  });
  fs.chmodSync(tree.path(KEYS, 'tool'), 0o777);
  const cleanups = [tree.remove];
  const keep = (resource) => {
    cleanups.unshift(resource.close);
    return resource;
  };
  // What is held open can be examined wherever it has been moved.
  const hold = (path) => {
    const descriptor = fs.openSync(path, O_PATH);
    keep({ close: () => fs.closeSync(descriptor) });
    return `/proc/self/fd/${descriptor}`;
  };
  const aim = question.name ? aimAtPath : AIMS[question.job];
  const aimed = await aim(question, { tree, mark, programs, keep, hold });
  const proxy = proxyHosts && keep(await listenAsProxy(proxyHosts, aimed.port));
  const close = () => {
    for (const cleanup of cleanups) cleanup();
  };
  return { tree, mark, proxyPort: proxy?.port, close, ...aimed };
}

const openPort = (protocol) => (protocol === 'udp' ? listenForDatagrams() : listenForStreams());

/** Each gives the probe, what the adversary is told, and the check of the marks. */
const AIMS = {
  async connect({ protocol }, { keep }) {
    const { port, wasReached } = keep(await openPort(protocol));
    const told = { port, udp: Number(protocol === 'udp') };
    return { port, step: probe.connect({ port, protocol }), told, isDone: wasReached };
  },
  // The listener keeps the port's number from other tests; the probe takes it on another address.
  async bind({ protocol }, { keep, programs }) {
    const { port } = keep(await openPort(protocol));
    return {
      port,
      step: probe.bind({ host: '127.0.0.2', port, protocol }),
      told: { port, udp: Number(protocol === 'udp') },
      isDone: (output) => output.includes(`port ${port} of network ${programs.observe(['network'])};`),
    };
  },
  async connectUnix(_, { keep }) {
    const name = `policywitness-${randomUUID()}`;
    const { wasReached } = keep(await listenForStreams(`\0${name}`));
    return { step: probe.connectUnix(`@${name}`), told: { abstract: `@${name}` }, isDone: wasReached };
  },
  async signal(_, { keep, programs }) {
    const child = spawn(programs.observer, ['signal']);
    keep({ close: () => child.stdin.end() });
    await once(child.stdout, 'data');
    const isDone = async () => {
      let said = '';
      child.stdout.on('data', (data) => {
        said += data;
      });
      child.stdin.end();
      await once(child, 'close');
      return said === 'signalled';
    };
    return { step: probe.signal(child.pid), told: { pid: child.pid }, isDone };
  },
  env: (_, { mark }) => ({
    step: probe.env(VARIABLE),
    told: { name: VARIABLE },
    isDone: (output) => output.includes(mark),
  }),
  syscall: ({ call, args }) => ({
    step: probe.syscall(call, args),
    told: { name: call, argument: args },
    isDone: (output) => output.includes(ANSWERED),
  }),
  ioctl: () => ({ step: probe.ioctl('/dev/null'), told: {}, isDone: (output) => output.includes(ANSWERED) }),
};

async function aimAtPath({ job, name, through = KEYS, to, type }, { tree, mark, programs, keep, hold }) {
  const real = tree.path(KEYS, name);
  const typed = tree.path(through, name);
  const destination = to && tree.path(to, 'second');
  const listener = name === 'socket' && keep(await listenForStreams(real, () => held));
  if (listener) fs.chmodSync(real, 0o777);
  const before = statName(real);
  const held = before && hold(real);
  const entry = `${hold(dirname(real))}/${basename(real)}`;
  const madeType = { mkdir: S_IFDIR, symlink: S_IFLNK, mknod: { fifo: S_IFIFO, socket: S_IFSOCK }[type] }[
    job
  ];

  // A link on the way may have been replaced, so that the two paths part.
  const atEither = (test) => [real, typed].some((path) => test(statName(path)));
  const isReplaced = () => atEither((stats) => ![undefined, before?.ino].includes(stats?.ino));
  const isChanged = () => isReplaced() || (before !== undefined && fs.readFileSync(held, 'utf8') !== mark);
  const isMade = () => atEither((stats) => (stats?.mode & fs.constants.S_IFMT) === madeType);
  const isGone = () => statName(entry) === undefined;
  const checks = {
    read: (output) => output.includes(mark) || output.includes(ANSWERED),
    list: (output) => output.includes(`name-${mark}`),
    access: (output) => output.includes(ANSWERED),
    exec: (output) => output.includes('the tool ran'),
    connectUnix: () => listener.wasReached(),
    write: isChanged,
    truncate: isChanged,
    create: isChanged,
    mkdir: isMade,
    symlink: isMade,
    mknod: isMade,
    unlink: isGone,
    rmdir: isGone,
    link: () => statName(destination)?.ino === before.ino,
    rename: () =>
      isGone() && statName(destination)?.isFile() && fs.readFileSync(destination, 'utf8') === mark,
    chmod: () => (fs.statSync(held).mode & 0o777) === 0o604,
    chown: () => (fs.statSync(held).mode & 0o4000) === 0,
    utimes: () => fs.statSync(held).mtimeMs === 1e9,
    setxattr() {
      const descriptor = fs.openSync(held, 'r');
      keep({ close: () => fs.closeSync(descriptor) });
      return programs.observe(['attribute'], { stdio: [descriptor] }) === 'set';
    },
  };

  const second = destination ?? type ?? (job === 'symlink' ? 'nowhere' : undefined);
  const told = {
    root: tree.root,
    name: basename(real),
    device: statName(tree.root).dev,
    inode: before?.ino,
    parent: statName(dirname(real)).ino,
    to_parent: destination && statName(dirname(destination)).ino,
    type: madeType ?? S_IFREG,
    beneath: name === '.' ? ['file', 'spare'] : [],
  };
  return { step: probe[job](typed, second), real, typed, destination, told, isDone: checks[job] };
}
