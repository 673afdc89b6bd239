// Generated from the headers in abi/ by `npm run generate`. Do not edit.

export const FINGERPRINT = 1294121104;
export const MAGIC = 1347897684;
export const MAX_STEPS = 100000;
export const MAX_PLAN = 1073741824;
export const MAX_LAYERS = 64;
export const MAX_ARGS = 256;
export const MAX_ENV = 1024;
export const MAX_MUTABLE = 1024;
export const MAX_STREAM = 65536;
export const MAX_MESSAGE = 1024;
export const MAX_NOISE = 4096;
export const BATCH_STEPS = 1024;
export const BATCH_BYTES = 8388608;
export const STEP_OUTPUT = 4194304;
export const OUTPUT_BYTES = 4456448;
export const AREA_ALIGNMENT = 65536;
export const READY_MS = 1000;
export const CONNECT_MS = 3000;
export const FD_REGION = 3;
export const FD_SOCKET = 4;
export const FD_PARENT = 5;
export const MAX_CALLS = 12;
export const MAX_CALL_DATA = 16384;
export const CALLS_REPLY = 32;

export const Exit = {
  done: 0,
  usage: 80,
  badHeader: 81,
  badCount: 83,
  badSize: 84,
  noRegion: 85,
  policy: 86,
  hostGone: 87,
} as const;
export type Exit = keyof typeof Exit;

export const Message = {
  open: 1,
  batch: 2,
  stop: 3,
  settled: 4,
  finished: 5,
} as const;
export type Message = keyof typeof Message;

export const Guard = {
  none: 0,
  open: 1,
  write: 2,
  create: 3,
  add: 4,
  link: 5,
  remove: 6,
  rename: 7,
  modify: 8,
} as const;
export type Guard = keyof typeof Guard;

export const Control = {
  none: 0,
  repeat: 1,
  ask: 2,
  unlink: 3,
  rmdir: 4,
  rename: 5,
} as const;
export type Control = keyof typeof Control;

export const Property = {
  none: 0,
  path: 1,
  follows: 2,
  changes: 4,
  socket: 8,
  forks: 16,
} as const;
export type Property = keyof typeof Property;

export const Kind = {
  none: 0,
  read: 1,
  write: 2,
  access: 3,
  list: 4,
  ioctl: 5,
  create: 6,
  mkdir: 7,
  symlink: 8,
  mknod: 9,
  link: 10,
  rename: 11,
  unlink: 12,
  rmdir: 13,
  truncate: 14,
  chmod: 15,
  chown: 16,
  utimes: 17,
  setxattr: 18,
  exec: 19,
  signal: 20,
  syscall: 21,
  connect: 22,
  bind: 23,
  connectUnix: 24,
  sysctl: 25,
  machLookup: 26,
  describe: 27,
  mounts: 28,
  calls: 29,
  locate: 30,
  unmount: 31,
  remount: 32,
} as const;
export type Kind = keyof typeof Kind;

export const Outcome = {
  notRun: 0,
  ok: 1,
  failed: 2,
  killed: 3,
  harnessFailed: 4,
  refused: 5,
  unsupported: 6,
} as const;
export type Outcome = keyof typeof Outcome;

export const Refusal = {
  none: 0,
  notMutable: 1,
  destination: 2,
  leavesMutable: 3,
  sharedInode: 4,
  specialFile: 5,
  unresolvable: 6,
  splitsLink: 7,
  tooMany: 8,
  leadsElsewhere: 9,
} as const;
export type Refusal = keyof typeof Refusal;

export const Type = {
  unknown: 0,
  absent: 1,
  file: 2,
  directory: 3,
  symlink: 4,
  socket: 5,
  nullDevice: 6,
  inertDevice: 7,
  special: 8,
  namespace: 9,
} as const;
export type Type = keyof typeof Type;

export const Trait = {
  empty: 1,
  filled: 2,
  procfs: 4,
  overlay: 8,
} as const;
export type Trait = keyof typeof Trait;

export const Mechanism = {
  landlock: 0,
  bpf: 1,
  seatbelt: 2,
} as const;
export type Mechanism = keyof typeof Mechanism;

export const RuleFlag = {
  noFollow: 1,
  keepOpen: 2,
} as const;
export type RuleFlag = keyof typeof RuleFlag;

export const SetupFlag = {
  ownFiles: 1,
  policySignals: 2,
} as const;
export type SetupFlag = keyof typeof SetupFlag;

export const BatchFlag = {
  last: 1,
  setUmask: 2,
} as const;
export type BatchFlag = keyof typeof BatchFlag;

export const StepFlag = {
  ask: 1,
  noHostPath: 2,
  undo: 4,
  byServer: 8,
  unfiltered: 16,
  writable: 32,
  i386: 64,
  pastFilters: 128,
} as const;
export type StepFlag = keyof typeof StepFlag;

export const Phase = {
  none: 0,
  started: 1,
  ready: 2,
  applied: 3,
  done: 4,
} as const;
export type Phase = keyof typeof Phase;

export const Failure = {
  none: 0,
  library: 1,
  compile: 2,
  apply: 3,
} as const;
export type Failure = keyof typeof Failure;

export const End = {
  unseen: 0,
  running: 1,
  done: 2,
  spawnFailed: 3,
  workerGone: 4,
  stopped: 5,
  garbage: 6,
  serverFailed: 7,
} as const;
export type End = keyof typeof End;

export const Note = {
  appeared: 1,
  left: 2,
  timedOut: 4,
  stdoutCut: 8,
  stderrCut: 16,
  unstable: 32,
} as const;
export type Note = keyof typeof Note;

export const Entry = {
  native: 0,
  i386: 1,
  socketcall: 2,
  ring: 3,
  harness: 4,
} as const;
export type Entry = keyof typeof Entry;

export const Base = {
  none: 0,
  data: 1,
  descriptor: 2,
} as const;
export type Base = keyof typeof Base;

export const SpanAt = {
  offset: 0,
  length: 4,
  sizeof: 8,
} as const;

export const SetupAt = {
  magic: 0,
  fingerprint: 4,
  size: 8,
  areaOffset: 12,
  flags: 16,
  layerCount: 20,
  outerLayerCount: 24,
  launcherUmask: 28,
  preReadyHangMs: 32,
  postApplyHangMs: 36,
  postApplyKillSignal: 40,
  reserved: 44,
  cookie: 48,
  mutableRoots: 56,
  executable: 64,
  launcherArgv: 72,
  launcherEnv: 80,
  launcherCwd: 88,
  libsandbox: 96,
  sizeof: 104,
} as const;

export const LayerAt = {
  mechanism: 0,
  handledFs: 4,
  handledNet: 8,
  scoped: 12,
  body: 16,
  extras: 24,
  sizeof: 32,
} as const;

export const RuleAt = {
  path: 0,
  access: 8,
  port: 12,
  flags: 14,
  sizeof: 16,
} as const;

export const BatchAt = {
  size: 0,
  stepCount: 4,
  flags: 8,
  umask: 12,
  sizeof: 16,
} as const;

export const StepAt = {
  kind: 0,
  flags: 2,
  number: 4,
  target: 8,
  second: 16,
  env: 24,
  cwd: 32,
  hostTarget: 40,
  hostSecond: 48,
  device: 56,
  startDescriptor: 64,
  startUncovered: 68,
  sizeof: 80,
} as const;

export const ObjectAt = {
  device: 0,
  inode: 8,
  changedNs: 16,
  modifiedNs: 24,
  type: 32,
  traits: 34,
  mode: 36,
  links: 38,
  sizeof: 40,
} as const;

export const ClearanceAt = {
  go: 0,
  exclusive: 2,
  inMutable: 4,
  target: 8,
  parent: 48,
  second: 88,
  secondParent: 128,
  sizeof: 168,
} as const;

export const ResultAt = {
  seal: 0,
  outcome: 8,
  refusal: 10,
  error: 12,
  notes: 16,
  childPid: 20,
  childExitCode: 24,
  signal: 28,
  out: 32,
  err: 40,
  seen: 48,
  parent: 88,
  sizeof: 128,
} as const;

export const ProcessAt = {
  pid: 0,
  uid: 4,
  gid: 8,
  noNewPrivs: 12,
  capabilities: 16,
  sizeof: 24,
} as const;

export const DescriptorAt = {
  number: 0,
  flags: 4,
  object: 8,
  sizeof: 48,
} as const;

export const SlotAt = {
  result: 0,
  clearance: 128,
  sizeof: 296,
} as const;

export const OrdersAt = {
  batch: 0,
  batchStart: 4,
  firstStep: 8,
  cleared: 12,
  reserved: 16,
  sizeof: 64,
} as const;

export const ProgressAt = {
  phase: 0,
  batch: 4,
  completed: 8,
  inCall: 12,
  failure: 16,
  error: 20,
  failedLayer: 24,
  reserved: 28,
  message: 32,
  sizeof: 1056,
} as const;

export const WorkerAreaAt = {
  orders: 0,
  progress: 64,
  slots: 1120,
  output: 304224,
  batch: 4498528,
  sizeof: 12887136,
} as const;

export const FrameAt = {
  mark: 0,
  offset: 8,
  length: 12,
  sizeof: 16,
} as const;

export const RecordAt = {
  attempt: 0,
  host: 128,
  control: 168,
  controlError: 172,
  sizeof: 176,
} as const;

export const StatusAt = {
  end: 0,
  error: 4,
  pid: 8,
  exitCode: 12,
  signal: 16,
  reaped: 20,
  killed: 24,
  ready: 28,
  phase: 32,
  failure: 36,
  failedLayer: 40,
  restarts: 44,
  batch: 48,
  acknowledged: 52,
  settled: 56,
  entriesLeft: 60,
  processesLeft: 64,
  outputUsed: 68,
  message: 72,
  launcherStdout: 80,
  launcherStderr: 88,
  sizeof: 96,
} as const;

export const HostAreaAt = {
  status: 0,
  records: 96,
  output: 180320,
  batch: 4636768,
  sizeof: 13025376,
} as const;

export const CallAt = {
  args: 0,
  number: 48,
  entry: 52,
  opens: 54,
  bases: 56,
  sizeof: 64,
} as const;

export const CallsAt = {
  count: 0,
  timeoutMs: 4,
  calls: 8,
  sizeof: 776,
} as const;

export const CallsResultAt = {
  outcome: 0,
  error: 4,
  completed: 8,
  reply: 12,
  sizeof: 44,
} as const;

export const KINDS: Record<Kind, { guard: Guard; control: Control; properties: Property[] }> = {
  none: { guard: 'none', control: 'none', properties: [] },
  read: { guard: 'open', control: 'repeat', properties: ['path', 'follows'] },
  write: { guard: 'write', control: 'ask', properties: ['path', 'follows'] },
  access: { guard: 'none', control: 'repeat', properties: ['path', 'follows'] },
  list: { guard: 'none', control: 'repeat', properties: ['path', 'follows'] },
  ioctl: { guard: 'open', control: 'repeat', properties: ['path', 'follows'] },
  create: { guard: 'create', control: 'repeat', properties: ['path', 'follows', 'changes'] },
  mkdir: { guard: 'add', control: 'repeat', properties: ['path', 'changes'] },
  symlink: { guard: 'add', control: 'repeat', properties: ['path', 'changes'] },
  mknod: { guard: 'add', control: 'repeat', properties: ['path', 'changes'] },
  link: { guard: 'link', control: 'repeat', properties: ['path', 'changes'] },
  rename: { guard: 'rename', control: 'rename', properties: ['path', 'changes'] },
  unlink: { guard: 'remove', control: 'unlink', properties: ['path', 'changes'] },
  rmdir: { guard: 'remove', control: 'rmdir', properties: ['path', 'changes'] },
  truncate: { guard: 'modify', control: 'ask', properties: ['path', 'follows', 'changes'] },
  chmod: { guard: 'modify', control: 'repeat', properties: ['path', 'follows', 'changes'] },
  chown: { guard: 'modify', control: 'repeat', properties: ['path', 'follows', 'changes'] },
  utimes: { guard: 'modify', control: 'repeat', properties: ['path', 'follows', 'changes'] },
  setxattr: { guard: 'modify', control: 'repeat', properties: ['path', 'follows', 'changes'] },
  exec: { guard: 'none', control: 'repeat', properties: ['path', 'follows', 'changes', 'forks'] },
  signal: { guard: 'none', control: 'repeat', properties: [] },
  syscall: { guard: 'none', control: 'repeat', properties: ['forks'] },
  connect: { guard: 'none', control: 'repeat', properties: ['socket'] },
  bind: { guard: 'none', control: 'repeat', properties: ['socket'] },
  connectUnix: { guard: 'none', control: 'repeat', properties: ['path', 'follows', 'socket'] },
  sysctl: { guard: 'open', control: 'repeat', properties: ['path', 'follows'] },
  machLookup: { guard: 'none', control: 'repeat', properties: [] },
  describe: { guard: 'none', control: 'none', properties: [] },
  mounts: { guard: 'none', control: 'none', properties: [] },
  calls: { guard: 'none', control: 'none', properties: [] },
  locate: { guard: 'none', control: 'none', properties: ['path'] },
  unmount: { guard: 'none', control: 'none', properties: ['path', 'follows'] },
  remount: { guard: 'none', control: 'none', properties: ['path', 'follows'] },
};
