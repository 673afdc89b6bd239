import type { Access } from '../../specimen/access.js';
import type { BpfLayer, Decision, Enforcement, Gap, LintFinding, System } from '../policy.js';
import { type Abi, AUDIT_ARCH } from './abis.js';
import { describeAction, kills, readErrno, sameEffect } from './actions.js';
import type { CallArguments } from './arguments.js';
import type { CompiledFilter } from './compile.js';
import { decideCall } from './decide.js';
import type { Diagram } from './diagram.js';
import type { SeccompFilter } from './filter.js';
import { runProgram } from './interpreter.js';
import { SeccompModel, type Treatment } from './model.js';
import { cite, type Ruling } from './rulings.js';
import { syscallNumber } from './syscalls.js';

/** A profile, beside the filter that libseccomp made of it. */
export class SeccompEnforcement extends SeccompModel implements Enforcement {
  readonly backend = 'seccomp';
  readonly lowered = false;
  readonly layers: readonly BpfLayer[];
  readonly gaps: readonly Gap[];
  readonly warnings: readonly LintFinding[];
  readonly kills: boolean;
  readonly #compiled: CompiledFilter;

  constructor(
    filter: SeccompFilter,
    compiled: CompiledFilter,
    warnings: readonly LintFinding[],
    system: System,
  ) {
    super(filter, system, compiled);
    this.#compiled = compiled;
    this.layers = [compiled.layer];
    this.gaps = [...compiled.gaps.values()];
    this.warnings = warnings;
    this.kills =
      kills(filter.profile.defaultAction) || [...filter.entries].some(({ action }) => kills(action));
  }

  /** Where the profile leaves libseccomp a choice between entries, the compiled filter shows which it took. */
  protected override findTreatments(name: string, abi: Abi, input: CallArguments): Diagram<Treatment> {
    const header = { number: syscallNumber(name, abi) as number, arch: AUDIT_ARCH[abi] };
    const compiled = runProgram(this.#compiled.program, header, input);
    return input.diagrams.combine(decideCall(this.filter, name, abi, input), compiled, (rulings, action) => {
      const followed = rulings.find((ruling) => sameEffect(ruling.action, action));
      return followed
        ? { rulings: [followed] }
        : { rulings, departure: this.#explain(name, rulings[0], action) };
    });
  }

  explainGap(access: Access, predicted: Decision): string | undefined {
    return predicted.outcome === 'unknown' ? predicted.cause : this.judge(access).gap;
  }

  deniesWith(access: Access, errno: number): boolean {
    return this.listCalls(access).some(({ name }) =>
      this.filter.listActions(name).some((action) => readErrno(action) === errno),
    );
  }

  #explain(name: string, written: Ruling, action: number): Ruling {
    const { compiler, gaps } = this.#compiled;
    return {
      action,
      rule() {
        const rule = written.rule();
        const miscompiled = `${compiler} miscompiles the profile: this ${name} gets ${describeAction(action)}, and not ${cite(rule)}`;
        return { ...rule, text: gaps.get(name)?.reason ?? miscompiled };
      },
    };
  }
}
