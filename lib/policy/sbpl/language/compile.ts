import { shorten } from '../../../support/issues.js';
import type { Rule } from '../../policy.js';
import type { Source } from '../../source.js';
import { scanned } from '../scheme/atoms.js';
import { procedures } from '../scheme/library.js';
import { Interpreter } from '../scheme/machine.js';
import { errorAt, ruleAt, toScript } from '../scheme/origin.js';
import { read } from '../scheme/reader.js';
import {
  asNumber,
  type BuiltIn,
  type Embedding,
  expected,
  Fault,
  type Form,
  type Machine,
  Unset,
  type Value,
} from '../scheme/values.js';
import { standInFor } from './apple-imports.js';
import { History } from './history.js';
import type { Imports } from './imports.js';
import type { Hole, MissingImport, Profile, Statement } from './profile.js';
import { statementForms } from './statements.js';
import { LEGACY_NAMES, lookUpWord, vocabulary } from './vocabulary.js';

const STEPS_PER_DOUBT = 100;
const NO_VERSION = 'no version specified: a profile starts with (version 1)';

/**
 * Runs a profile, then each of the texts that are appended to it.
 * @throws PolicyError
 */
export function compile(
  source: Source,
  appended: readonly Source[],
  params: Readonly<Record<string, string>>,
  imports: Imports,
): Profile {
  const script = toScript(source);
  const start = { script, start: 0, end: 0 };
  const compilation = new SbplCompilation(params, imports);
  const machine = new Interpreter(compilation, start);
  let headerEnd: number | undefined;
  for (const form of read(script)) {
    machine.run([form]);
    if (compilation.header) headerEnd ??= form.origin.end;
  }
  if (!compilation.header || headerEnd === undefined) throw errorAt(start, NO_VERSION);
  for (const text of appended) machine.run(read(toScript(text)));
  const { header, statements, holes, missingImports, askedParams } = compilation;
  return { ...header, headerEnd, statements, holes, missingImports, askedParams };
}

class SbplCompilation implements Embedding {
  readonly statements: Statement[] = [];
  readonly missingImports: MissingImport[] = [];
  readonly holes: Hole[] = [];
  readonly askedParams = new Set<string>();
  header: { version: number; declaration: Rule } | undefined;
  /** Apple's own files import across versions, so the old names stay once any file has asked for them. */
  #legacy = false;
  readonly #statementForms = new Map(statementForms(this.statements));
  readonly #history: History;
  readonly #imports: Imports;
  readonly #directives: ReadonlyMap<string, Value>;

  constructor(params: Readonly<Record<string, string>>, imports: Imports) {
    const param: BuiltIn = ([key], machine) => {
      const name = scanned(key, machine);
      this.askedParams.add(name);
      return Object.hasOwn(params, name) ? (params[name] as string) : new Unset(name);
    };
    const include: BuiltIn = ([file], machine) => {
      const name = scanned(file, machine);
      if (imports.within(name, (source) => machine.run(read(toScript(source))))) return true;
      if (!this.header) throw new Fault(NO_VERSION);
      const rule = ruleAt(machine.site);
      const defined = standInFor(imports.nameAmongApples(name), this.statements, rule);
      this.missingImports.push({ name: shorten(name, 200), rule, bounded: defined !== undefined });
      if (!defined) this.skip(this.doubt() as string, machine);
      this.noteBinding();
      for (const [word, value] of defined ?? []) machine.globals.bindings.set(word, value);
      return true;
    };
    const version: BuiltIn = ([number], machine) => {
      if (number !== 1 && number !== 2 && number !== 3) return expected('version 1, 2 or 3', number);
      this.header ??= { version: number, declaration: ruleAt(machine.site) };
      this.#legacy ||= number === 1;
      this.noteBinding();
      return true;
    };
    const compatible: BuiltIn = ([number]) => (this.header?.version ?? 1) <= asNumber(number);
    this.#imports = imports;
    this.#history = new History(params);
    this.#directives = new Map(
      procedures({ version, param, getenv: param, import: include, 'sbpl-version-compatible?': compatible }),
    );
  }

  builtIn(name: string): Value | undefined {
    if (!this.#legacy && LEGACY_NAMES.has(name)) return undefined;
    if (name === '*import-path*') return this.#imports.current() ?? false;
    const form = this.header && this.#statementForms.get(name);
    return form ?? this.#directives.get(name) ?? lookUpWord(name);
  }

  builtInNames(): Iterable<string> {
    const names = [...this.#statementForms.keys(), ...this.#directives.keys(), ...vocabulary().keys()];
    return names.filter((name) => this.builtIn(name) !== undefined);
  }

  doubt(): string | undefined {
    const missing = this.missingImports.at(-1);
    return missing && `the import ${JSON.stringify(missing.name)} is missing here`;
  }

  explain(name: string): string | undefined {
    if (!this.header && (this.#statementForms.has(name) || LEGACY_NAMES.has(name))) return `; ${NO_VERSION}`;
    return LEGACY_NAMES.has(name) ? ', which only version 1 has' : undefined;
  }

  skip(cause: string, machine: Machine): void {
    const identity = this.identifyDoubt(machine);
    this.noteBinding();
    this.holes.push({ before: this.statements.length, cause, identity, rule: ruleAt(machine.site) });
  }

  identifyDoubt(machine: Machine): string {
    machine.charge(STEPS_PER_DOUBT);
    return this.#history.identifyDoubt();
  }

  noteBinding(): void {
    this.#history.noteBinding();
  }

  within(form: Form, run: () => void): void {
    this.#history.within(form, run);
  }
}
