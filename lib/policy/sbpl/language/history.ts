import { sha256 } from '../../source.js';
import { type Form, Pair, Sym, type Value } from '../scheme/values.js';

/** What was read, without its layout and comments. */
function toJson(value: Value): unknown {
  if (value instanceof Sym) return { symbol: value.name };
  if (Array.isArray(value)) return value.map(toJson);
  if (!(value instanceof Pair)) return value;
  const items: unknown[] = [];
  let rest: Value = value;
  for (; rest instanceof Pair; rest = rest.cdr) items.push(toJson(rest.car));
  return { items, rest: toJson(rest) };
}

const hashForm = ({ value }: Form): string => sha256(JSON.stringify(toJson(value)));

/**
 * What a profile has run so far. A missing import, or a call to something from one, could depend on any definition
 * or param before it, so two profiles are only known to run the same there where those are the same too.
 */
export class History {
  /** The top-level forms that are running: one, and another for each import. */
  readonly #open: { readonly form: Form; hash?: string; doubts: number; binds: boolean }[] = [];
  /** What has not been hashed yet. Most profiles never need a hash. */
  #pending: Form[] = [];
  #hash: string | undefined;

  constructor(readonly params: Readonly<Record<string, string>>) {}

  within(form: Form, run: () => void): void {
    this.#open.push({ form, doubts: 0, binds: false });
    run();
    if (this.#open.pop()?.binds) this.#pending.push(form);
  }

  noteBinding(): void {
    for (const open of this.#open) open.binds = true;
  }

  /** A text for the next doubt of the running form. It survives edits to forms that bind nothing. */
  identifyDoubt(): string {
    this.#hash ??= sha256(JSON.stringify(Object.entries(this.params).sort()));
    for (const form of this.#pending) this.#hash = sha256(this.#hash + hashForm(form));
    this.#pending = [];
    const forms = this.#open.map((open) => {
      open.hash ??= hashForm(open.form);
      return `${open.hash} ${open.doubts++}`;
    });
    return `(unknown ${sha256([this.#hash, ...forms].join()).slice(0, 16)})`;
  }
}
