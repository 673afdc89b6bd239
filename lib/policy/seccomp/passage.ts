// Whether filters let a call through for some values of its arguments: what a route needs to know.
import type { BpfLayer, Model, Rule } from '../policy.js';
import { type Abi, AUDIT_ARCH, listCompatAbis } from './abis.js';
import { allows, describeAction, stops } from './actions.js';
import { listResults } from './arguments.js';
import type { Call } from './calls.js';
import { runProgram } from './interpreter.js';
import { type CallFilter, SeccompModel, type Treatment } from './model.js';
import { decodeProgram } from './program.js';
import { describeTooComplex, toDecision, unknown } from './rulings.js';
import { syscallNames, syscallNumber, UNGUARDABLE } from './syscalls.js';

export type { CallFilter } from './model.js';

/** `allow` comes with the least arguments that pass, and with a rule unless nothing filters the call. */
export type Passage =
  | { readonly outcome: 'allow'; readonly args: readonly bigint[]; readonly rule?: Rule }
  | { readonly outcome: 'deny'; readonly rule: Rule }
  | { readonly outcome: 'unknown'; readonly cause: string };

/** A passage before its arguments are found, whose rule is looked up only if it is needed. */
type Opening =
  | { readonly outcome: 'allow'; readonly rule?: () => Rule }
  | { readonly outcome: 'deny'; readonly rule: () => Rule }
  | { readonly outcome: 'unknown'; readonly cause: string };

const UNFILTERED: Opening = { outcome: 'allow' };

const programs = new WeakMap<BpfLayer, CallFilter>();

/** A model of a profile gives the profile's answers, and an enforcement those of the compiled filter. */
export function listFilters(parts: readonly Model[], arch: string): CallFilter[] {
  return parts.flatMap((part) => {
    if (part instanceof SeccompModel) return part;
    return (part.layers ?? []).flatMap((layer) => {
      if (layer.kind !== 'bpf') return [];
      const filter = programs.get(layer) ?? readFilter(layer.program, arch);
      programs.set(layer, filter);
      return filter;
    });
  });
}

/**
 * A compiled filter that has no profile, as an array of `struct sock_filter`.
 * @throws PolicyError
 */
export function readFilter(bytes: Uint8Array, arch: string): CallFilter {
  const program = decodeProgram(bytes);
  const admitted = new Map<Abi, boolean>();
  const filter: CallFilter = {
    arch,
    admits(abi) {
      const passes = (name: string): boolean =>
        !UNGUARDABLE.has(name) && findPassage([filter], { name, abi, args: [] }).outcome !== 'deny';
      if (!admitted.has(abi)) admitted.set(abi, syscallNames(abi).some(passes));
      return admitted.get(abi) === true;
    },
    treat(name, abi, input) {
      const header = { number: syscallNumber(name, abi) as number, arch: AUDIT_ARCH[abi] };
      return input.diagrams.map(runProgram(program, header, input), (action) => ({
        rulings: [
          { action, rule: () => ({ text: `${describeAction(action)} ${name}, in a compiled filter` }) },
        ],
      }));
    },
  };
  return filter;
}

/** The entries besides the native one that every filter admits. The kernel may still lack them. */
export function listOtherAbis(filters: readonly CallFilter[], arch: string): Abi[] {
  return listCompatAbis(arch).filter((abi) => filters.every((filter) => filter.admits(abi)));
}

/** Whether some values of the call's arguments pass all the filters. A call that its ABI lacks passes none. */
export function findPassage(filters: readonly CallFilter[], { name, args, abi }: Call): Passage {
  const entry = abi ?? (filters[0]?.arch as Abi | undefined);
  if (entry && syscallNumber(name, entry) === undefined) {
    return { outcome: 'deny', rule: { text: `${entry} has no system call ${name}` } };
  }
  const results = listResults(args, (input) => {
    const { diagrams } = input;
    return (UNGUARDABLE.has(name) ? [] : filters).reduce(
      (earlier, filter) =>
        diagrams.combine(earlier, diagrams.map(filter.treat(name, entry as Abi, input), toOpening), passBoth),
      diagrams.leaf(UNFILTERED),
    );
  });
  if (!results) return unknown(describeTooComplex(name));
  let passage: Opening | undefined;
  for (const [opening, example] of results) {
    if (opening.outcome === 'allow') {
      return { outcome: 'allow', args: example, ...(opening.rule && { rule: opening.rule() }) };
    }
    if (!passage || opening.outcome === 'unknown') passage = opening;
  }
  if (passage?.outcome === 'unknown') return passage;
  return { outcome: 'deny', rule: passage?.rule?.() ?? { text: `no ${name} has such arguments` } };
}

/** What the compiled filter lets through is open. What it alone stops may be open under another libseccomp. */
function toOpening({ rulings, departure }: Treatment): Opening {
  const closed = rulings.every(({ action }) => stops(action));
  if (departure && allows(departure.action)) return { outcome: 'allow', rule: departure.rule };
  if (departure && !(closed && stops(departure.action))) return unknown(departure.rule().text);
  if (closed) return { outcome: 'deny', rule: rulings[0].rule };
  if (rulings.every(({ action }) => allows(action))) return { outcome: 'allow', rule: rulings[0].rule };
  return toDecision(rulings) as Opening;
}

function passBoth(one: Opening, other: Opening): Opening {
  if (one.outcome === 'deny') return one;
  return other.outcome === 'allow' && one.outcome === 'unknown' ? one : other;
}
