import { getSystemErrorName } from 'node:util';
import { PolicyError, SandboxUnavailable } from '../policy/errors.js';
import type { BpfLayer, LibseccompLayer, Rule } from '../policy/policy.js';
import { addon } from './addon.js';

/** The kernel's BPF_MAXINSNS, less room for the instructions that the worker puts in front. */
const MAX_INSTRUCTIONS = 4096 - 5;
const INSTRUCTION_BYTES = 8;

interface Failure {
  /** Absent if libseccomp hung or crashed. */
  readonly errno?: number;
  /** The index of the rule that was being added, if one was. */
  readonly rule?: number;
}

/** The functions of addon/libseccomp.cc. All but the first throw where there is no libseccomp. */
export interface LibseccompAddon {
  libseccompVersion(): string | null;
  libseccompKnows(name: string): boolean;
  libseccompCompile(
    defaultAction: number,
    rules: LibseccompLayer['rules'],
  ): Promise<{ readonly program: Uint8Array } | Failure>;
}

/** A layer that can say where each of its rules was written. */
type PlacedLayer = LibseccompLayer & { placeOf?(rule: number): Rule | undefined };

const compiled = new WeakMap<LibseccompLayer, Promise<BpfLayer>>();
let library: LibseccompAddon | undefined;

/** Null where there is no libseccomp. */
export function libseccompVersion(): string | null {
  return addon().libseccompVersion();
}

/** @throws SandboxUnavailable where there is no libseccomp. */
export function libseccompKnows(name: string): boolean {
  return required().libseccompKnows(name);
}

/** Rejects with a PolicyError where libseccomp refuses a rule, or with SandboxUnavailable. */
export function compileFilter(layer: LibseccompLayer): Promise<BpfLayer> {
  let filter = compiled.get(layer);
  if (!filter) {
    filter = compile(layer);
    compiled.set(layer, filter);
    // A failure may pass, as when the process was out of descriptors.
    filter.catch(() => compiled.delete(layer));
  }
  return filter;
}

async function compile(layer: PlacedLayer): Promise<BpfLayer> {
  const result = await required().libseccompCompile(layer.defaultAction, layer.rules);
  if (!('program' in result)) throw errorOf(result, layer);
  const program = Buffer.concat([layer.preamble, result.program]);
  const length = program.length / INSTRUCTION_BYTES;
  if (length > MAX_INSTRUCTIONS) {
    throw new PolicyError(`the filter has ${length} instructions, past the limit of ${MAX_INSTRUCTIONS}`);
  }
  return { kind: 'bpf', program };
}

function errorOf({ errno, rule }: Failure, layer: PlacedLayer): Error {
  const subject = `libseccomp ${libseccompVersion()}`;
  const code = errno === undefined ? undefined : getSystemErrorName(-errno);
  if (rule === undefined) {
    return code
      ? new SandboxUnavailable(`${subject} could not build the filter: ${code}`)
      : new PolicyError(`${subject} hangs or crashes on this profile`);
  }
  const what = `the rule for ${layer.rules[rule]?.name}`;
  const reason = code ? `refuses ${what} (${code})` : `hangs or crashes on ${what}`;
  const hint = !code || code === 'EEXIST' ? ': its conditions overlap those of an earlier entry' : '';
  return new PolicyError(`${subject} ${reason}${hint}`, layer.placeOf?.(rule));
}

function required(): LibseccompAddon {
  if (!library && libseccompVersion() === null) {
    throw new SandboxUnavailable(
      'enforcing a seccomp profile needs libseccomp.so.2, which could not be loaded: install libseccomp2 ' +
        '(Debian, Ubuntu) or libseccomp (Fedora, Alpine)',
    );
  }
  library ??= addon();
  return library;
}
