import { SandboxUnavailable } from '../errors.js';
import type { Edge, Enforcement, LintFinding, Model, Policy, System } from '../policy.js';
import type { PolicySets, SetOptions } from '../sets/index.js';
import type { Source } from '../source.js';
import { AUGMENTS } from './augments.js';
import { findLinkedWorkingDirectory, resolvedBeneath, resolveRules } from './dead-rules.js';
import { realHost, stockMac } from './decision/hosts.js';
import { Judge } from './decision/judge.js';
import { SbplModel } from './decision/model.js';
import { listEdges } from './edges.js';
import { compile } from './language/compile.js';
import { Imports } from './language/imports.js';
import type { Profile } from './language/profile.js';
import { findMistakes, findWarnings, inOrder } from './lint/index.js';
import { lower } from './lowering/enforcement.js';
import { Pace } from './lowering/pace.js';
import { type Lowering, planLowering } from './lowering/plan.js';
import { redirectImports, seatbelt } from './seatbelt.js';
import { SbplSets } from './sets/index.js';

export interface SbplOptions {
  readonly params?: Readonly<Record<string, string>> | undefined;
  /** Keys of `AUGMENTS`. */
  readonly augments?: readonly string[] | undefined;
  /** Absolute directories, searched before the system's. */
  readonly importPaths?: readonly string[] | undefined;
}

/** @throws PolicyError */
export function loadSbpl(source: Source, options: SbplOptions = {}): Policy {
  return new LoadedSbpl(source, options);
}

class LoadedSbpl implements Policy {
  readonly format = 'sbpl';
  readonly text: string;
  readonly imports: readonly { path: string; sha256: string }[];
  readonly #params: Readonly<Record<string, string>>;
  readonly #files: Imports;
  readonly #profile: Profile;
  readonly #judge: Judge;
  readonly #workingDirectory = findLinkedWorkingDirectory();
  readonly #isResolved = resolvedBeneath(this.#workingDirectory);
  readonly #plans = new Map<string, Lowering>();
  #knownWarnings: readonly LintFinding[] | undefined;

  constructor(source: Source, { params = {}, augments = [], importPaths = [] }: SbplOptions) {
    const appended = augments.map((name) => ({ text: AUGMENTS[name] as string, file: `<augment ${name}>` }));
    this.text = [source, ...appended].map(({ text }) => text).join('\n');
    this.#params = { ...params };
    this.#files = new Imports(source, importPaths, params.IMPORT_DIR);
    this.#profile = resolveRules(compile(source, appended, this.#params, this.#files), this.#isResolved);
    this.#judge = new Judge(this.#profile);
    this.imports = this.#files.hashes();
  }

  isStale(): boolean {
    return this.#files.isStale() || this.#workingDirectory !== findLinkedWorkingDirectory();
  }

  model(): Model {
    const model = new SbplModel(this.#judge, stockMac(this.#isResolved));
    // Only a report asks for the warnings, and `predict` need not wait for them.
    return Object.defineProperty(model, 'warnings', { get: () => this.#warnings() });
  }

  sets(_: System, options: SetOptions): PolicySets {
    return new SbplSets(this.#profile, options);
  }

  chooseBackend({ kernel }: System): Pick<Enforcement, 'backend' | 'lowered'> {
    if (kernel.platform === 'darwin') return { backend: 'seatbelt', lowered: false };
    if (kernel.platform === 'linux' && kernel.landlockAbi > 0) return { backend: 'landlock', lowered: true };
    throw new SandboxUnavailable(
      'enforcing SBPL needs macOS, or Linux with Landlock; predict works anywhere',
    );
  }

  enforce(system: System): Enforcement | Promise<Enforcement> {
    const { kernel, disk } = system;
    const model = new SbplModel(this.#judge, realHost(disk, kernel.platform === 'linux', this.#isResolved));
    if (!this.chooseBackend(system).lowered) {
      const source = redirectImports(this.text, this.#profile.headerEnd, this.#files.redirected);
      return seatbelt({ kind: 'seatbelt', source, params: this.#params }, model, this.#warnings());
    }
    return this.#lower(model, system);
  }

  lint(): LintFinding[] {
    const texts = [this.text, ...Array.from(this.#files.sources.values(), ({ text }) => text)];
    const params = Object.keys(this.#params).filter((name) => name !== 'IMPORT_DIR');
    return inOrder([...this.#warnings(), ...findMistakes(this.#profile, params, texts)]);
  }

  edges({ kernel }: System): Edge[] {
    return listEdges(this.#profile, kernel.platform !== 'darwin');
  }

  #warnings(): readonly LintFinding[] {
    this.#knownWarnings ??= inOrder(findWarnings(this.#profile));
    return this.#knownWarnings;
  }

  async #lower(model: SbplModel, { kernel, disk, signal }: System): Promise<Enforcement> {
    const pace = new Pace(signal);
    const key = `${kernel.arch} ${kernel.landlockAbi}`;
    const plan = this.#plans.get(key) ?? (await planLowering(this.#profile, this.#judge, kernel, pace));
    this.#plans.set(key, plan);
    return lower(plan, model, disk, pace, this.#warnings());
  }
}
