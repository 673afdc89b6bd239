import * as abi from '../../abi.js';
import { LayerAt, Mechanism, RuleAt, RuleFlag, SetupAt } from '../../abi.js';
import type { LandlockLayer, Layer } from '../../policy/policy.js';
import type { TestOverrides } from '../../specimen/types.js';
import { BlockWriter } from './block-writer.js';
import { readUmask } from './umask.js';

/** The process that the server starts in place of a worker. */
export interface Launch {
  readonly executable: string;
  readonly argv: readonly string[];
  readonly env: ReadonlyMap<string, string>;
  readonly cwd: string | undefined;
  /** How many of the layers restrict the launcher. The worker applies the rest. */
  readonly outerLayers: number;
}

/** What holds for a whole session. */
export interface Setup {
  /** `SetupFlag` bits. */
  readonly flags: number;
  readonly layers: readonly Layer[];
  readonly mutable: readonly string[];
  /** A worker to spawn instead of forking one. */
  readonly worker: string | undefined;
  readonly launch?: Launch | undefined;
  readonly overrides: TestOverrides | undefined;
}

/** Lays a setup out as abi/policywitness.h says. */
export function encodeSetup({ flags, layers, mutable, worker, launch, overrides }: Setup): Uint8Array {
  const writer = new BlockWriter(SetupAt.sizeof + layers.length * LayerAt.sizeof, 1024);
  writer.u32(SetupAt.magic, abi.MAGIC);
  writer.u32(SetupAt.fingerprint, abi.FINGERPRINT);
  writer.u32(SetupAt.flags, flags);
  writer.u32(SetupAt.layerCount, layers.length);
  layers.forEach((layer, index) => void writeLayer(writer, SetupAt.sizeof + index * LayerAt.sizeof, layer));
  writer.list(SetupAt.mutableRoots, mutable);
  writer.text(SetupAt.executable, launch?.executable ?? worker);
  if (launch) writeLaunch(writer, launch);
  if (overrides) writeOverrides(writer, overrides);
  writer.u32(SetupAt.size, writer.size);
  writer.u32(SetupAt.areaOffset, Math.ceil(writer.size / abi.AREA_ALIGNMENT) * abi.AREA_ALIGNMENT);
  return writer.finish();
}

function writeLaunch(writer: BlockWriter, { argv, env, cwd, outerLayers }: Launch): void {
  writer.u32(SetupAt.outerLayerCount, outerLayers);
  writer.u32(SetupAt.launcherUmask, readUmask());
  writer.list(SetupAt.launcherArgv, argv);
  writer.list(
    SetupAt.launcherEnv,
    Array.from(env, ([name, value]) => `${name}=${value}`),
  );
  writer.text(SetupAt.launcherCwd, cwd);
}

function writeOverrides(writer: BlockWriter, overrides: TestOverrides): void {
  writer.u32(SetupAt.preReadyHangMs, overrides.worker_pre_ready_hang_ms ?? 0);
  writer.u32(SetupAt.postApplyHangMs, overrides.worker_post_apply_hang_ms ?? 0);
  writer.u32(SetupAt.postApplyKillSignal, overrides.worker_post_apply_kill_signal ?? 0);
  writer.text(SetupAt.libsandbox, overrides.libsandbox_path);
}

function writeLayer(writer: BlockWriter, at: number, layer: Layer): void {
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

function writeRuleset(writer: BlockWriter, at: number, layer: LandlockLayer): void {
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
