import type { Kernel } from '../../policy.js';
import type { Example } from '../../sets/types.js';
import { GO_ARCHES, listAbis } from '../abis.js';
import { ANY, type Argument } from '../arguments.js';
import { CAPABILITIES, DOCKER_CAPABILITIES } from '../capabilities.js';
import { type Condition, OPERATORS, ZEROS } from '../conditions.js';
import { describeVersion, findRelease, readVersion } from '../container.js';
import { INPUT } from '../diagram.js';

type Circumstance = Example['holding'][number];

/** Below this, the kernel's input is how much newer its version is than this host's. Above, how much older. */
const OLDER = 1n << 32n;

const MAX_ABI_INDEX = 2n;

/**
 * Writes a container as the inputs of a diagram. All of them are 0 for a native call on this host, with Docker's
 * default capabilities, so the least example is the one nearest to home.
 */
export class Circumstances {
  /** This host's comes first. */
  readonly arches: readonly string[];
  /** The values that each input can have. */
  readonly inputs: readonly Argument[];
  readonly #version: number;

  constructor(kernel: Kernel) {
    this.arches = [...new Set([kernel.arch, ...GO_ARCHES.map((arch) => (arch === 'amd64' ? 'x64' : arch))])];
    this.#version = readVersion(findRelease(kernel));
    const inputs = Array<Argument>(INPUT.arch).fill(ANY);
    inputs[INPUT.arch] = { low: 0n, high: BigInt(this.arches.length - 1) };
    inputs[INPUT.abi] = { low: 0n, high: MAX_ABI_INDEX };
    inputs[INPUT.kernel] = { low: 0n, high: OLDER + BigInt(this.#version) };
    inputs[INPUT.capabilities] = ANY;
    this.inputs = inputs;
  }

  isArch(arch: string): Condition[] {
    return [test(INPUT.arch, OPERATORS.SCMP_CMP_EQ, BigInt(this.arches.indexOf(arch)))];
  }

  /** `index` is the ABI's place among those of its architecture. */
  isAbi(index: number): Condition[] {
    return [test(INPUT.abi, OPERATORS.SCMP_CMP_EQ, BigInt(index))];
  }

  isKernelAtLeast(version: string): Condition[] {
    const newerBy = BigInt(readVersion(version) - this.#version);
    if (newerBy <= 0n) return [test(INPUT.kernel, OPERATORS.SCMP_CMP_LE, OLDER - newerBy)];
    return [
      test(INPUT.kernel, OPERATORS.SCMP_CMP_GE, newerBy),
      test(INPUT.kernel, OPERATORS.SCMP_CMP_LT, OLDER),
    ];
  }

  /** A capability's bit is set where the container differs from Docker's default. */
  hasCapability(name: string): Condition[] {
    const bit = toBit(name);
    return [
      test(
        INPUT.capabilities,
        OPERATORS.SCMP_CMP_MASKED_EQ,
        bit,
        DOCKER_CAPABILITIES.includes(name) ? 0n : bit,
      ),
    ];
  }

  toExample(inputs: readonly bigint[]): Example {
    const [arch = 0n, abi = 0n, kernel = 0n, capabilities = 0n] = inputs.slice(INPUT.arch);
    const archName = this.arches[Number(arch)] as string;
    const abiName = abi === 1n ? '32-bit' : listAbis(archName)[Number(abi)];
    const holding = [
      ...describe(INPUT.arch, arch, `the architecture is ${archName}`),
      ...describe(INPUT.abi, abi, `the call comes through the ${abiName} entry`),
      ...describe(INPUT.kernel, kernel, this.#describeKernel(kernel)),
      ...CAPABILITIES.flatMap((name) => {
        const verb = DOCKER_CAPABILITIES.includes(name) ? 'lacks' : 'has';
        return describe(INPUT.capabilities, capabilities & toBit(name), `the process ${verb} ${name}`);
      }),
    ];
    return { args: inputs.slice(0, ZEROS.length), holding };
  }

  toInputs({ args = ZEROS, holding }: Example): bigint[] {
    const inputs = this.inputs.map((_, index) => args[index] ?? 0n);
    for (const { key } of holding) {
      const [format, input, value = ''] = key.split(' ');
      if (format === 'seccomp') inputs[Number(input)] = (inputs[Number(input)] as bigint) | BigInt(value);
    }
    return inputs;
  }

  /** The least value lies right beside the bound that an entry sets. */
  #describeKernel(value: bigint): string {
    if (value < OLDER) return `the kernel is at least ${describeVersion(this.#version + Number(value))}`;
    return `the kernel is older than ${describeVersion(this.#version - Number(value - OLDER) + 1)}`;
  }
}

function describe(input: number, value: bigint, description: string): Circumstance[] {
  return value === 0n ? [] : [{ key: `seccomp ${input} ${value}`, kind: 'circumstance', description }];
}

function test(index: number, op: number, value: bigint, valueTwo = 0n): Condition {
  return { index, op, value, valueTwo };
}

function toBit(capability: string): bigint {
  return 1n << BigInt(CAPABILITIES.indexOf(capability));
}
