import { sha256 } from '../../source.js';
import type { Origin } from '../scheme/origin.js';

const RULE = /^\(\s*(allow|deny)\s/;
const BINDING = /\(\s*(define|set!|macro|eval|import)/;

const readText = ({ script, start, end }: Origin): string => script.text.slice(start, end);

/**
 * What a profile has run so far. A call to something from a missing import could depend on any definition or
 * param before it, so two profiles are only known to make the same call where those are the same too.
 */
export class History {
  /** The top-level forms that are running: one, and another for each import. */
  readonly #open: { readonly origin: Origin; hash?: string; doubts: number }[] = [];
  /** What has not been hashed yet. Most profiles never need a hash. */
  #pending: Origin[] = [];
  #hash: string | undefined;

  constructor(readonly params: Readonly<Record<string, string>>) {}

  within(form: Origin, run: () => void): void {
    this.#open.push({ origin: form, doubts: 0 });
    run();
    this.#open.pop();
    this.#pending.push(form);
  }

  /** A text for the next doubt of the running form. It survives edits to other rules. */
  identifyDoubt(): string {
    this.#hash ??= sha256(JSON.stringify(Object.entries(this.params).sort()));
    for (const text of this.#pending.map(readText)) {
      if (!RULE.test(text) || BINDING.test(text)) this.#hash = sha256(this.#hash + text);
    }
    this.#pending = [];
    const forms = this.#open.map((form) => {
      form.hash ??= sha256(readText(form.origin));
      return `${form.hash} ${form.doubts++}`;
    });
    return `(unknown ${sha256([this.#hash, ...forms].join()).slice(0, 16)})`;
  }
}
