import * as abi from '../abi.js';
import { HeaderAt, Kind, LayerAt, Mechanism, RuleAt, RuleFlag, StepAt } from '../abi.js';
import type { Kernel, LandlockLayer, Layer } from '../policy/policy.js';
import { syscallNumber, UNGUARDABLE } from '../policy/seccomp/syscalls.js';
import { type Access, sysctlPath } from '../specimen/access.js';
import { MAX_TIMEOUT_MS } from '../specimen/schema.js';
import type { TestOverrides } from '../specimen/types.js';
import type { Launch } from './launcher.js';
import { PlanWriter } from './plan-writer.js';

const SHORTEST_OVERRIDE_MS = 50;

export type CompiledLayer = Exclude<Layer, { kind: 'libseccomp' }>;

export interface PlanContents {
  readonly kernel: Kernel;
  /** `PlanFlag` bits. */
  readonly flags: number;
  readonly umask: number;
  readonly layers: readonly CompiledLayer[];
  /** How many of the layers restrict the launcher. */
  readonly outerLayers: number;
  /** Undefined for a step that is skipped. */
  readonly accesses: readonly (Access | undefined)[];
  readonly mutable: readonly string[];
  /** A worker to spawn instead of forking one. */
  readonly worker: string | undefined;
  readonly launch: Launch | undefined;
  readonly overrides: TestOverrides | undefined;
}

export interface Plan {
  readonly bytes: Uint8Array;
  readonly regionSize: number;
}

/** The milliseconds that a process gets: those of a test override, if there is one. */
export function deadlineOf(overridden: number | undefined, otherwise: number): number {
  const wanted = overridden === undefined ? otherwise : Math.max(overridden, SHORTEST_OVERRIDE_MS);
  return Math.min(Math.ceil(wanted), MAX_TIMEOUT_MS);
}

/** Why this host cannot make an attempt, if it cannot. */
export function whyUnsupported(access: Access, { platform, arch }: Kernel): string | undefined {
  if (access.action === 'machLookup')
    return platform === 'darwin' ? undefined : 'only macOS has Mach services';
  if (access.action !== 'syscall') return undefined;
  if (platform !== 'linux') return 'only seccomp can be asked about a system call without making it';
  if (UNGUARDABLE.has(access.name))
    return `${access.name} bypasses seccomp, so it cannot be asked about without being made`;
  return syscallNumber(access.name, arch) === undefined
    ? `${arch} has no system call named ${access.name}`
    : undefined;
}

/** Lays a plan out as abi/policywitness.h says. */
export function encodePlan(contents: PlanContents): Plan {
  const { layers, accesses } = contents;
  const stepsAt = HeaderAt.sizeof + layers.length * LayerAt.sizeof;
  const writer = new PlanWriter(stepsAt + accesses.length * StepAt.sizeof, 1024 + accesses.length * 64);
  layers.forEach((layer, index) => void writeLayer(writer, HeaderAt.sizeof + index * LayerAt.sizeof, layer));
  let programs = 0;
  accesses.forEach((access, index) => {
    if (access) writeStep(writer, stepsAt + index * StepAt.sizeof, access, contents.kernel);
    if (access?.action === 'exec') programs++;
  });
  const output = Math.min(abi.MAX_OUTPUT, abi.RUN_OUTPUT + programs * 2 * abi.MAX_STREAM);
  writeHeader(writer, contents, output);

  const bytes = writer.finish(HeaderAt.planSize);
  const host = abi.RunAt.sizeof + accesses.length * abi.RecordAt.sizeof + output;
  const worker =
    abi.OrdersAt.sizeof + abi.ProgressAt.sizeof + accesses.length * abi.SlotAt.sizeof + 2 * abi.MAX_STREAM;
  return { bytes, regionSize: bytes.length + Math.max(host, worker) };
}

function writeHeader(writer: PlanWriter, contents: PlanContents, outputCapacity: number): void {
  const { launch, overrides } = contents;
  writer.u32(HeaderAt.magic, abi.MAGIC);
  writer.u32(HeaderAt.fingerprint, abi.FINGERPRINT);
  writer.u32(HeaderAt.prepared, abi.PREPARED);
  writer.u32(HeaderAt.flags, contents.flags);
  writer.u32(HeaderAt.stepCount, contents.accesses.length);
  writer.u32(HeaderAt.layerCount, contents.layers.length);
  writer.u32(HeaderAt.outerLayerCount, contents.outerLayers);
  writer.u32(HeaderAt.outputCapacity, outputCapacity);
  writer.u32(HeaderAt.umask, contents.umask);
  writer.list(HeaderAt.mutableRoots, contents.mutable);
  const executable = launch?.executable ?? contents.worker;
  if (executable) writer.text(HeaderAt.executable, executable);
  if (launch) {
    writer.list(HeaderAt.launcherArgv, launch.argv);
    writer.list(HeaderAt.launcherEnv, launch.env);
    writer.text(HeaderAt.launcherCwd, launch.cwd ?? '');
  }
  if (!overrides) return;
  writer.u32(HeaderAt.preReadyHangMs, overrides.worker_pre_ready_hang_ms ?? 0);
  writer.u32(HeaderAt.postApplyHangMs, overrides.worker_post_apply_hang_ms ?? 0);
  writer.u32(HeaderAt.postApplyKillSignal, overrides.worker_post_apply_kill_signal ?? 0);
  writer.text(HeaderAt.libsandbox, overrides.libsandbox_path ?? '');
}

function writeLayer(writer: PlanWriter, at: number, layer: CompiledLayer): void {
  writer.u32(at + LayerAt.mechanism, Mechanism[layer.kind]);
  if (layer.kind === 'landlock') {
    writeRuleset(writer, at, layer);
  } else if (layer.kind === 'bpf') {
    writer.bytes(at + LayerAt.body, layer.program);
  } else {
    writer.text(at + LayerAt.body, layer.source);
    writer.list(at + LayerAt.extras, Object.entries(layer.params).flat());
  }
}

function writeRuleset(writer: PlanWriter, at: number, layer: LandlockLayer): void {
  writer.u32(at + LayerAt.handledFs, layer.handledFs);
  writer.u32(at + LayerAt.handledNet, layer.handledNet);
  writer.u32(at + LayerAt.scoped, layer.scoped);
  let rule = writer.table(at + LayerAt.body, layer.paths.length * RuleAt.sizeof);
  for (const { path, access, derived } of layer.paths) {
    const inProcfs = path.startsWith('/proc/');
    // /proc/self is a link on disk, and a directory to the models.
    const flags =
      (derived && path !== '/proc/self' ? RuleFlag.noFollow : 0) | (inProcfs ? RuleFlag.keepOpen : 0);
    writer.text(rule + RuleAt.path, path);
    writer.u32(rule + RuleAt.access, access);
    writer.u16(rule + RuleAt.flags, flags);
    rule += RuleAt.sizeof;
  }
  rule = writer.table(at + LayerAt.extras, layer.ports.length * RuleAt.sizeof);
  for (const { port, access } of layer.ports) {
    writer.u32(rule + RuleAt.access, access);
    writer.u16(rule + RuleAt.port, port);
    rule += RuleAt.sizeof;
  }
}

function writeStep(writer: PlanWriter, at: number, access: Access, kernel: Kernel): void {
  writer.u32(at + StepAt.kind, Kind[access.action]);
  switch (access.action) {
    case 'signal':
      writer.u32(at + StepAt.number, access.pid);
      return;
    case 'syscall':
      writer.u32(at + StepAt.number, syscallNumber(access.name, kernel.arch) as number);
      writer.bytes(at + StepAt.second, new Uint8Array(BigUint64Array.from(access.args).buffer));
      return;
    case 'connect':
    case 'bind':
      writer.u32(at + StepAt.number, access.port);
      writer.text(at + StepAt.target, access.host);
      writer.text(at + StepAt.second, access.protocol);
      return;
    case 'sysctl':
      writer.text(at + StepAt.target, kernel.platform === 'linux' ? sysctlPath(access.name) : access.name);
      return;
    case 'env':
    case 'machLookup':
      writer.text(at + StepAt.target, access.name);
      return;
    case 'exec':
      writer.u32(at + StepAt.number, access.timeoutMs);
      writer.list(at + StepAt.second, [access.path, ...access.args]);
      writer.list(
        at + StepAt.env,
        Object.entries(access.env).map(([name, value]) => `${name}=${value}`),
      );
      writer.text(at + StepAt.cwd, access.cwd ?? '');
      break;
    case 'symlink':
    case 'link':
    case 'rename':
      writer.text(at + StepAt.second, access.to);
  }
  writer.text(at + StepAt.target, access.path);
}
