// What a worker says of itself.
import { DescriptorAt, ProcessAt } from '../../abi.js';
import { capabilitySet } from '../../policy/seccomp/capabilities.js';
import type { SandboxView } from '../../routes/sandbox.js';
import { decodePath } from '../../support/path-bytes.js';
import type { Deadline } from '../deadline.js';
import type { Connection } from './connection.js';
import { readObject } from './results.js';
import { QUESTION_FLAGS } from './steps.js';

export interface SelfReport
  extends Pick<SandboxView, 'pid' | 'uid' | 'capabilities' | 'descriptors' | 'env'> {
  readonly gid: number;
  readonly noNewPrivs: boolean;
}

/** Undefined if the worker does not answer. */
export async function askAboutWorker(
  connection: Connection,
  deadline: Deadline,
): Promise<SelfReport | undefined> {
  const [answer] = await connection.run([{ kind: 'describe', flags: QUESTION_FLAGS }], deadline);
  if (answer?.outcome !== 'ok' || answer.stdout.length < ProcessAt.sizeof) return undefined;
  const bytes = answer.stdout;
  const effective = bytes.readBigUInt64LE(ProcessAt.capabilities);
  return {
    pid: bytes.readInt32LE(ProcessAt.pid),
    uid: bytes.readUInt32LE(ProcessAt.uid),
    gid: bytes.readUInt32LE(ProcessAt.gid),
    noNewPrivs: bytes.readUInt32LE(ProcessAt.noNewPrivs) !== 0,
    capabilities: [...capabilitySet(['ALL'])].filter((_, bit) => (effective >> BigInt(bit)) & 1n),
    descriptors: readDescriptors(bytes.subarray(ProcessAt.sizeof)),
    env: readEnvironment(answer.stderr.toString()),
  };
}

/** For a worker that the host's /proc does not show. Undefined if it has no /proc of its own. */
export async function askForMountinfo(
  connection: Connection,
  deadline: Deadline,
): Promise<string | undefined> {
  const [answer] = await connection.run([{ kind: 'mounts', flags: QUESTION_FLAGS }], deadline);
  return answer?.outcome === 'ok' ? decodePath(answer.stdout) : undefined;
}

function readDescriptors(bytes: Buffer): SelfReport['descriptors'] {
  return Array.from({ length: Math.floor(bytes.length / DescriptorAt.sizeof) }, (_, index) => {
    const at = index * DescriptorAt.sizeof;
    return {
      number: bytes.readInt32LE(at + DescriptorAt.number),
      flags: bytes.readUInt32LE(at + DescriptorAt.flags),
      object: readObject(bytes, at + DescriptorAt.object),
    };
  });
}

function readEnvironment(list: string): Map<string, string> {
  const env = new Map<string, string>();
  for (const variable of list.split('\0')) {
    const equals = variable.indexOf('=');
    if (equals > 0) env.set(variable.slice(0, equals), variable.slice(equals + 1));
  }
  return env;
}
