// Runs policywitness-seccomp. worker/seccomp/compiler.c describes what goes in and comes out.
import { dirname, join } from 'node:path';
import { getSystemErrorName } from 'node:util';
import { SandboxUnavailable } from '../policy/errors.js';
import type { FilterReply, FilterRequest } from '../policy/seccomp/compiler.js';
import { childProcess } from '../support/libraries.js';
import { addon, workerPath } from './addon.js';

const PROGRAM_LINE = '\nprogram\n';

let knownVersion: string | undefined;

/** Null where there is no libseccomp. The first call starts a process. */
export function libseccompVersion(): string | null {
  try {
    return requireLibseccomp();
  } catch (error) {
    if (error instanceof SandboxUnavailable) return null;
    throw error;
  }
}

/**
 * Gives the version of the system's libseccomp.
 * @throws SandboxUnavailable, which says why filters cannot be compiled.
 */
export function requireLibseccomp(): string {
  if (knownVersion === undefined) {
    const { stdout, error } = childProcess().spawnSync(findCompiler(), { encoding: 'latin1' });
    if (error) throw explainFailure(error.message);
    knownVersion = readVersion(stdout);
  }
  return knownVersion;
}

/** Rejects with SandboxUnavailable where there is no libseccomp. */
export async function compileSeccomp(request: FilterRequest): Promise<FilterReply> {
  const output = await runCompiler(request);
  const text = output.toString('latin1');
  const version = readVersion(text);
  const failure = /\nfailed (-?\d+) (\d+)\n$/.exec(text);
  const end = text.indexOf(PROGRAM_LINE);
  if (failure || end < 0) {
    const [rule, errno] = [Number(failure?.[1] ?? -1), Number(failure?.[2] ?? 0)];
    return {
      version,
      rule: rule < 0 ? undefined : rule,
      code: errno ? getSystemErrorName(-errno) : undefined,
    };
  }
  const unknown = [...text.slice(0, end).matchAll(/^unknown (\d+)$/gm)];
  const unknownNames = new Set(unknown.flatMap(([, rule]) => request.rules[Number(rule)]?.name ?? []));
  return { version, program: output.subarray(end + PROGRAM_LINE.length), unknownNames };
}

async function runCompiler({ defaultAction, abis, rules }: FilterRequest): Promise<Buffer> {
  const lines = rules.map(({ name, action, conditions }) => {
    const tests = conditions.map(({ index, op, value, valueTwo }) => ` ${index} ${op} ${value} ${valueTwo}`);
    return `${name} ${action} ${conditions.length}${tests.join('')}\n`;
  });
  const ending = await addon().capture([findCompiler(), String(defaultAction), ...abis], lines.join(''));
  if (typeof ending === 'number') throw explainFailure(`${findCompiler()}: ${getSystemErrorName(ending)}`);
  if (ending.signal) throw explainFailure(`it was ended by signal ${ending.signal}`);
  return ending.output;
}

function findCompiler(): string {
  return join(dirname(workerPath()), 'policywitness-seccomp');
}

function readVersion(output: string): string {
  const version = /^version (\S+)\n/.exec(output)?.[1];
  if (version) return version;
  if (output !== 'missing\n') throw explainFailure(`${findCompiler()} did not start`);
  throw new SandboxUnavailable(
    'enforcing a seccomp profile needs libseccomp.so.2, which could not be loaded: install libseccomp2 ' +
      '(Debian, Ubuntu) or libseccomp (Fedora, Alpine)',
  );
}

function explainFailure(cause: string): SandboxUnavailable {
  return new SandboxUnavailable(`the compiler of seccomp filters failed: ${cause}`);
}
