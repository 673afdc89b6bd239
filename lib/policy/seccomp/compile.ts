import { PolicyError, SandboxUnavailable } from '../errors.js';
import type { BpfLayer, Gap } from '../policy.js';
import type { Abi } from './abis.js';
import { enosysAbove } from './bpf.js';
import type { CallRule } from './call-rules.js';
import type { FilterCompiler, FilterReply } from './compiler.js';
import type { SeccompFilter } from './filter.js';
import { MULTIPLEXERS } from './multiplexers.js';
import { decodeProgram, INSTRUCTION_BYTES, type Instruction, MAX_INSTRUCTIONS } from './program.js';
import { syscallNumber } from './syscalls.js';

/** The worker puts five instructions of its own in front. */
const MAX_LENGTH = MAX_INSTRUCTIONS - 5;

/** A profile as this host's libseccomp compiled it. */
export interface CompiledFilter {
  readonly layer: BpfLayer;
  readonly program: readonly Instruction[];
  /** Such as `libseccomp 2.5.4`. */
  readonly compiler: string;
  /** The calls that the profile has rules for, and libseccomp cannot name. */
  readonly gaps: ReadonlyMap<string, Gap>;
}

/** Rejects with a PolicyError where libseccomp refuses a rule, or with SandboxUnavailable. */
export async function compileFilter(filter: SeccompFilter, compile: FilterCompiler): Promise<CompiledFilter> {
  const abis = [filter.arch as Abi, ...filter.compatAbis];
  const rules = listRules(filter, abis);
  const reply = await compile({
    defaultAction: filter.profile.defaultAction,
    abis: filter.compatAbis,
    rules: rules.map(({ name, entry, conditions }) => ({ name, action: entry.action, conditions })),
  });
  const compiler = `libseccomp ${reply.version}`;
  if (!('program' in reply)) throw explainFailure(reply, rules, compiler);

  // The bound comes from the profile alone, so that an old libseccomp changes only the calls in `gaps`.
  const stubs = abis.flatMap((abi) => {
    const newest = filter.findNewest(abi);
    return newest ? enosysAbove(newest.number, abi) : [];
  });
  const bytes = Buffer.concat([...stubs, reply.program]);
  const length = bytes.length / INSTRUCTION_BYTES;
  if (length > MAX_LENGTH) {
    throw new PolicyError(`the filter has ${length} instructions, past the limit of ${MAX_LENGTH}`);
  }
  const gaps = new Map<string, Gap>();
  for (const { name, entry } of rules) {
    if (!reply.unknownNames.has(name) || gaps.has(name)) continue;
    const reason = `the profile names ${name}, which this host's libseccomp is too old to know`;
    gaps.set(name, { operation: name, reason, rule: entry.rule(name) });
  }
  return { layer: { kind: 'bpf', program: bytes }, program: decodeProgram(bytes), compiler, gaps };
}

/** In the order of the profile, which decides between a multiplexer's own rules and those of its calls. */
function listRules({ entries, profile }: SeccompFilter, abis: readonly Abi[]): CallRule[] {
  const exists = (name: string): boolean =>
    abis.some((abi) => syscallNumber(name, abi) !== undefined) ||
    (abis.includes('x86') && [...MULTIPLEXERS.values()].some((calls) => calls.has(name)));
  // Giving a whole call the same action again changes nothing, and each rule slows the adding of the next.
  const given = new Set<string>();
  const isNew = ({ name, entry, conditions }: CallRule): boolean => {
    const key = `${name} ${entry.action}`;
    return conditions.length > 0 || (!given.has(key) && given.add(key).has(key));
  };
  return [...entries]
    .filter(({ action }) => action !== profile.defaultAction)
    .flatMap((entry) =>
      entry.names
        .filter(exists)
        .flatMap((name) => entry.alternatives.map((conditions) => ({ entry, name, conditions }))),
    )
    .filter(isNew);
}

function explainFailure(
  { rule, code }: Exclude<FilterReply, { program: Uint8Array }>,
  rules: readonly CallRule[],
  compiler: string,
): Error {
  const blamed = rule === undefined ? undefined : rules[rule];
  if (!blamed) {
    return code
      ? new SandboxUnavailable(`${compiler} could not build the filter: ${code}`)
      : new PolicyError(`${compiler} hangs or crashes on this profile`);
  }
  const what = `the rule for ${blamed.name}`;
  const reason = code ? `refuses ${what} (${code})` : `hangs or crashes on ${what}`;
  const hint = !code || code === 'EEXIST' ? ': its conditions overlap those of an earlier entry' : '';
  return new PolicyError(`${compiler} ${reason}${hint}`, blamed.entry.rule(blamed.name));
}
