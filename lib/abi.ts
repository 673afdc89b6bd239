// Generated from the headers in abi/ by `npm run generate`. Do not edit.

export const FINGERPRINT = 868807271;
export const MAGIC = 1347897684;
export const PREPARED = 1380271193;
export const MAX_STEPS = 100000;
export const MAX_LAYERS = 64;
export const MAX_ARGS = 256;
export const MAX_ENV = 1024;
export const MAX_MUTABLE = 1024;
export const MAX_STREAM = 65536;
export const MAX_OUTPUT = 268435456;
export const MAX_PLAN = 1073741824;
export const MAX_MESSAGE = 1024;
export const MAX_NOISE = 4096;
export const RUN_OUTPUT = 70656;
export const READY_MS = 1000;
export const CONNECT_MS = 3000;
export const FD_REGION = 3;
export const FD_SOCKET = 4;
export const FD_LEASH = 5;
export const MAX_CALLS = 12;
export const MAX_CALL_DATA = 16384;
export const CALLS_REPLY = 32;

export const Exit = {
  done: 0,
  usage: 80,
  badHeader: 81,
  unprepared: 82,
  badCount: 83,
  badSize: 84,
  noRegion: 85,
  policy: 86,
  hostGone: 87,
} as const;
export type Exit = keyof typeof Exit;

export const Message = {
  start: 1,
  release: 2,
  stop: 3,
  applied: 4,
  finished: 5,
} as const;
export type Message = keyof typeof Message;

export const Kind = {
  none: 0,
  read: 1,
  write: 2,
  access: 3,
  list: 4,
  create: 5,
  mkdir: 6,
  symlink: 7,
  link: 8,
  rename: 9,
  unlink: 10,
  rmdir: 11,
  truncate: 12,
  chmod: 13,
  exec: 14,
  signal: 15,
  syscall: 16,
  connect: 17,
  bind: 18,
  connectUnix: 19,
  sysctl: 20,
  machLookup: 21,
  chown: 22,
  utimes: 23,
  setxattr: 24,
  mknod: 25,
  ioctl: 26,
  env: 27,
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
  notTheHosts: 7,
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
  inMemory: 4,
  procfs: 8,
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

export const PlanFlag = {
  released: 1,
  reportApplied: 2,
  setUmask: 4,
  policySignals: 8,
} as const;
export type PlanFlag = keyof typeof PlanFlag;

export const Phase = {
  none: 0,
  started: 1,
  ready: 2,
  applied: 3,
  released: 4,
  done: 5,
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
  changed: 1,
  moved: 2,
  appeared: 4,
  unstable: 8,
  timedOut: 16,
  stdoutCut: 32,
  stderrCut: 64,
  newEntry: 128,
  retyped: 256,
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

export const HeaderAt = {
  magic: 0,
  fingerprint: 4,
  prepared: 8,
  flags: 12,
  planSize: 16,
  stepCount: 20,
  layerCount: 24,
  outerLayerCount: 28,
  outputCapacity: 32,
  umask: 36,
  preReadyHangMs: 40,
  postApplyHangMs: 44,
  postApplyKillSignal: 48,
  reserved: 52,
  cookie: 56,
  mutableRoots: 64,
  executable: 72,
  launcherArgv: 80,
  launcherEnv: 88,
  launcherCwd: 96,
  libsandbox: 104,
  sizeof: 112,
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

export const StepAt = {
  kind: 0,
  number: 4,
  target: 8,
  second: 16,
  env: 24,
  cwd: 32,
  sizeof: 40,
} as const;

export const ObjectAt = {
  device: 0,
  inode: 8,
  type: 16,
  traits: 18,
  mode: 20,
  links: 22,
  sizeof: 24,
} as const;

export const ClearanceAt = {
  go: 0,
  exclusive: 2,
  standIn: 4,
  target: 8,
  parent: 32,
  second: 56,
  secondParent: 80,
  sizeof: 104,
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
  stdoutLength: 32,
  stderrLength: 36,
  seen: 40,
  sizeof: 64,
} as const;

export const SlotAt = {
  result: 0,
  clearance: 64,
  sizeof: 168,
} as const;

export const OrdersAt = {
  released: 0,
  firstStep: 4,
  cleared: 8,
  reserved: 12,
  sizeof: 64,
} as const;

export const ProgressAt = {
  phase: 0,
  completed: 4,
  inCall: 8,
  failure: 12,
  error: 16,
  failedLayer: 20,
  message: 24,
  sizeof: 1048,
} as const;

export const FrameAt = {
  mark: 0,
  offset: 8,
  length: 12,
  sizeof: 16,
} as const;

export const RecordAt = {
  attempt: 0,
  host: 64,
  control: 88,
  controlError: 92,
  outputOffset: 96,
  reserved: 100,
  sizeof: 104,
} as const;

export const RunAt = {
  end: 0,
  error: 4,
  pid: 8,
  exitCode: 12,
  signal: 16,
  reaped: 20,
  killed: 24,
  ready: 28,
  released: 32,
  phase: 36,
  failure: 40,
  failedLayer: 44,
  restarts: 48,
  settled: 52,
  entriesLeft: 56,
  processesLeft: 60,
  outputUsed: 64,
  reserved: 68,
  message: 72,
  launcherStdout: 80,
  launcherStderr: 88,
  sizeof: 96,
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
