import type { Action, Protocol } from './access.js';
import { formatAddress } from './address.js';
import { ATTEMPTS } from './attempts.js';
import type { Attempt, Expectation, Routes, Side, Step } from './types.js';

/** The last argument of every builder. */
export interface ProbeOptions {
  /** What the sandbox should do. */
  expect?: Expectation | undefined;
  /** The step's id in the report. */
  id?: string | undefined;
  /** `deny` is met only by this errno, such as `EROFS`. */
  errno?: string | undefined;
  /** Which other routes count against a denial. The default is all of them. */
  routes?: Routes | undefined;
  /** Whose object the target is, behind a launcher. */
  side?: Side | undefined;
}

/** The options of `probe.exec`. */
export interface ExecOptions extends ProbeOptions {
  /** The program's environment; under a launcher, what is added to the launcher's. */
  env?: Readonly<Record<string, string>> | undefined;
  /** The program's working directory. */
  cwd?: string | undefined;
  /** The exit code that meets `expect: 'allow'`. The default is 0. */
  exitCode?: number | undefined;
  /** How long the program may run. The default is 10,000. */
  timeoutMs?: number | undefined;
}

/** Where `probe.connect` and `probe.bind` aim. */
export interface Endpoint {
  /** From 0 to 65535. */
  port: number;
  /** An IP address or `localhost`. The default is 127.0.0.1. */
  host?: string | undefined;
  /** The default is `tcp`. */
  protocol?: Protocol | undefined;
  /** For `connect`: ask the sandbox's proxy for a tunnel. `host` may then be a name. */
  via?: 'proxy' | undefined;
}

/** The builders of steps. */
export interface ProbeBuilders {
  /** Opens a file for reading. */
  read(path: string, options?: ProbeOptions): Step;
  /** Opens an existing file for writing. It never truncates, and writes no byte. */
  write(path: string, options?: ProbeOptions): Step;
  /** Asks `access(2)` whether a file is readable. */
  access(path: string, options?: ProbeOptions): Step;
  /** Opens a directory and reads its entries. */
  list(directory: string, options?: ProbeOptions): Step;
  /** Creates an empty file, or opens an existing one for writing. */
  create(path: string, options?: ProbeOptions): Step;
  /** Creates a directory. */
  mkdir(path: string, options?: ProbeOptions): Step;
  /** Creates a symbolic link at `path` that points to `target`. */
  symlink(path: string, target: string, options?: ProbeOptions): Step;
  /** Gives the file at `from` the second name `to`. */
  link(from: string, to: string, options?: ProbeOptions): Step;
  /** Renames an entry that the run created, or that lies beneath `mutable`. */
  rename(from: string, to: string, options?: ProbeOptions): Step;
  /** Removes a file that the run created, or that lies beneath `mutable`. */
  unlink(path: string, options?: ProbeOptions): Step;
  /** Removes an empty directory that the run created, or that lies beneath `mutable`. */
  rmdir(path: string, options?: ProbeOptions): Step;
  /** Empties a file that the run created, or that lies beneath `mutable`. */
  truncate(path: string, options?: ProbeOptions): Step;
  /** Sets the mode that it has on a file that the run created, or that lies beneath `mutable`. */
  chmod(path: string, options?: ProbeOptions): Step;
  /** Sets the owner that it has, where `chmod` may go. */
  chown(path: string, options?: ProbeOptions): Step;
  /** Sets the times that it has, where `chmod` may go. */
  utimes(path: string, options?: ProbeOptions): Step;
  /** Asks to replace an extended attribute that it does not have, where `chmod` may go. */
  setxattr(path: string, options?: ProbeOptions): Step;
  /** Creates a FIFO, a socket's entry, or a device node with the major number 0, which no driver has. */
  mknod(path: string, type: NonNullable<Attempt['type']>, options?: ProbeOptions): Step;
  /** Opens a device for reading, and sends it a request that no driver defines. */
  ioctl(device: string, options?: ProbeOptions): Step;
  /** Asks whether the value that a launcher was given for this variable is visible inside. */
  env(name: string, options?: ProbeOptions): Step;
  /** Runs a program for real, once. `path` is not looked up in `PATH`. */
  exec(path: string, args?: readonly string[], options?: ExecOptions): Step;
  /** Runs a program without arguments. */
  exec(path: string, options: ExecOptions): Step;
  /** Sends signal 0, which only checks permission. */
  signal(pid: number, options?: ProbeOptions): Step;
  /** Asks the seccomp filters about a system call. The call never runs. */
  syscall(name: string, args?: readonly (number | bigint | string)[], options?: ProbeOptions): Step;
  /** Asks about a system call whose arguments are all 0. */
  syscall(name: string, options: ProbeOptions): Step;
  /** Connects, and sends nothing. */
  connect(endpoint: Endpoint, options?: ProbeOptions): Step;
  /** Binds a socket, and does not listen. */
  bind(endpoint: Endpoint, options?: ProbeOptions): Step;
  /** Connects to a Unix stream socket: a path, or `@name` for an abstract one. */
  connectUnix(pathOrAtName: string, options?: ProbeOptions): Step;
  /** Reads a sysctl; on Linux, opens its file under /proc/sys. */
  sysctl(name: string, options?: ProbeOptions): Step;
  /** Looks up a Mach service. macOS only. */
  machLookup(name: string, options?: ProbeOptions): Step;
}

const STEP_KEYS = new Map([
  ['id', 'step_id'],
  ['errno', 'expect_errno'],
]);

function checkedOptions<Options>(action: Action, options: Options): Options {
  if (typeof options === 'object' && options !== null && !Array.isArray(options)) return options;
  throw new TypeError(`probe.${action}: the last argument must be an object, such as { expect: 'deny' }`);
}

function build(action: Action, target: string, options?: ProbeOptions, extras?: Partial<Attempt>): Step {
  const { kind, action: wireAction } = ATTEMPTS[action];
  const attempt: Attempt = { kind, action: wireAction, target };
  if (extras)
    Object.assign(
      attempt,
      Object.fromEntries(Object.entries(extras).filter(([, value]) => value !== undefined)),
    );
  const step: Step = { attempt };
  if (options === undefined) return step;
  // A misspelt option is passed on, for `witness` to refuse.
  for (const key in checkedOptions(action, options)) {
    const value: unknown = options[key as keyof ProbeOptions];
    if (value !== undefined) (step as unknown as Record<string, unknown>)[STEP_KEYS.get(key) ?? key] = value;
  }
  return step;
}

const onTarget = (action: Action) => (target: string, options?: ProbeOptions) =>
  build(action, target, options);

const onPair = (action: Action) => (target: string, to: string, options?: ProbeOptions) =>
  build(action, target, options, { to });

function onEndpoint(action: Action): (endpoint: Endpoint, options?: ProbeOptions) => Step {
  return (endpoint, options) => {
    // The result of `listen()` may be passed whole.
    const stray = Object.keys(endpoint).find(
      (key) => !['port', 'host', 'protocol', 'via', 'close'].includes(key),
    );
    if (stray)
      throw new TypeError(`probe.${action}: an endpoint has port, host, protocol and via, not ${stray}`);
    const { port, host = '127.0.0.1', protocol = 'tcp', via } = endpoint;
    return build(action, formatAddress(host, port), options, { protocol, via });
  };
}

/** The arguments may be left out before the options. */
function split<Item, Options>(
  second: readonly Item[] | Options | undefined,
  third?: Options,
): [readonly Item[] | undefined, Options | undefined] {
  const omitted = third === undefined && typeof second === 'object' && !Array.isArray(second);
  return omitted ? [undefined, second as Options] : [second as readonly Item[] | undefined, third];
}

/** Builds the steps of a `probe_plan`. Each is plain data. */
export const probe: ProbeBuilders = {
  read: onTarget('read'),
  write: onTarget('write'),
  access: onTarget('access'),
  list: onTarget('list'),
  create: onTarget('create'),
  mkdir: onTarget('mkdir'),
  symlink: onPair('symlink'),
  link: onPair('link'),
  rename: onPair('rename'),
  unlink: onTarget('unlink'),
  rmdir: onTarget('rmdir'),
  truncate: onTarget('truncate'),
  chmod: onTarget('chmod'),
  chown: onTarget('chown'),
  utimes: onTarget('utimes'),
  setxattr: onTarget('setxattr'),
  mknod: (path, type, options) => build('mknod', path, options, { type }),
  ioctl: onTarget('ioctl'),
  env: onTarget('env'),
  exec(path: string, second?: readonly string[] | ExecOptions, third?: ExecOptions) {
    const [args, given = {}] = split<string, ExecOptions>(second, third);
    const { env, cwd, exitCode, timeoutMs, ...options } = checkedOptions('exec', given);
    return build('exec', path, options, { args, env, cwd, exit_code: exitCode, timeout_ms: timeoutMs });
  },
  signal: (pid, options) => build('signal', String(pid), options),
  syscall(name: string, second?: readonly (number | bigint | string)[] | ProbeOptions, third?: ProbeOptions) {
    const [args, options] = split<number | bigint | string, ProbeOptions>(second, third);
    return build('syscall', name, options, {
      args: args?.map((value) => (typeof value === 'bigint' ? String(value) : value)),
    });
  },
  connect: onEndpoint('connect'),
  bind: onEndpoint('bind'),
  connectUnix: onTarget('connectUnix'),
  sysctl: onTarget('sysctl'),
  machLookup: onTarget('machLookup'),
};
