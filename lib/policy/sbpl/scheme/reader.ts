import { BindingError, errorAt, type Origin, type Script } from './origin.js';
import { Char, type Form, makeList, Pair, Sym, type Value } from './values.js';

const MAX_NESTING = 256;
const MAX_FORMS = 1_000_000;
/** The reader of a Mac has a buffer of 1,024 bytes. */
const MAX_STRING_BYTES = 1023;

const ATOM = /[^ \t\n\v\f\r()";]*/y;
const CURLY_QUOTE = /[\u2018-\u201f]/;
const PASTED = /[\u00a0\u00ad\u2000-\u200f\u2018-\u201f\u2028-\u202f\u205f\u2060\u3000\ufeff]/;
const COMMENT = /[^\r\n]*/y;
const ESCAPE = /\\(?:[xX]([0-9a-fA-F]{2})|([0-3][0-7]{0,2}|[4-7][0-7]?)|(.))/gs;
const ESCAPED: Readonly<Record<string, string>> = { n: '\n', t: '\t', r: '\r' };
const CHARACTERS = new Map(Object.entries({ space: ' ', newline: '\n', tab: '\t', return: '\r' }));
const QUOTES: Readonly<Record<string, string>> = {
  "'": 'quote',
  '`': 'quasiquote',
  ',': 'unquote',
  ',@': 'unquote-splicing',
};
const DOT = new Sym('.');

/** The top-level forms of a script, one at a time, so that each is garbage once it has been run. */
export function read(script: Script): Iterable<Form> {
  return new Reader(script).forms();
}

export function parseNumber(text: string): number | undefined {
  if (/^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text)) return Number(text);
  if (/^#d\d+$/.test(text)) return Number(text.slice(2));
  return /^#(x[\da-fA-F]+|o[0-7]+|b[01]+)$/.test(text) ? Number(`0${text.slice(1)}`) : undefined;
}

class Reader {
  readonly #script: Script;
  readonly #text: string;
  #at = 0;
  #forms = 0;

  constructor(script: Script) {
    this.#script = script;
    this.#text = script.text;
  }

  *forms(): Iterable<Form> {
    while (this.#peek() !== undefined) {
      const start = this.#at;
      yield { value: this.#datum(0), origin: this.#since(start) };
    }
  }

  /** The first character of the next token. */
  #peek(): string | undefined {
    for (;;) {
      const code = this.#text.charCodeAt(this.#at);
      if (code === 0x20 || (code >= 0x09 && code <= 0x0d)) this.#at++;
      else if (code === 0x3b) this.#take(COMMENT);
      else return this.#text[this.#at];
    }
  }

  #datum(depth: number, inList = false): Value {
    const first = this.#peek();
    const start = this.#at++;
    if (depth > MAX_NESTING)
      this.#fail(start, `nested past the limit of ${MAX_NESTING} levels`, BindingError);
    if (++this.#forms > MAX_FORMS)
      this.#fail(start, `more forms than the limit of ${MAX_FORMS}`, BindingError);
    switch (first) {
      case undefined:
        return this.#fail(start, 'the text ends after a quote mark');
      case ')':
        return this.#fail(start, 'this parenthesis closes nothing');
      case '(':
        return this.#list(start, depth);
      case '"':
        return this.#string(start, false);
      case '#':
        return this.#sharp(start, depth);
      case "'":
      case '`':
      case ',': {
        if (first === ',' && this.#text[this.#at] === '@') this.#at++;
        const quote = new Sym(QUOTES[this.#text.slice(start, this.#at)] as string);
        return new Pair(quote, new Pair(this.#datum(depth + 1), null), this.#since(start));
      }
      default: {
        this.#at = start;
        const word = this.#take(ATOM);
        this.#refusePasted(word, start);
        if (word === '.') return inList ? DOT : this.#fail(start, 'a dot outside a list');
        return (first <= '9' ? parseNumber(word) : undefined) ?? new Sym(word, this.#since(start));
      }
    }
  }

  /** An editor or a web page puts these in, and an error that only quoted them would look right. */
  #refusePasted(word: string, start: number): void {
    const found = PASTED.exec(word);
    if (!found) return;
    const [character] = found;
    const code = `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}`;
    const space = character === '\u00a0' ? 'a no-break space' : 'an invisible character or unusual space';
    this.#at = start + word.length;
    this.#fail(
      start + found.index,
      CURLY_QUOTE.test(character)
        ? `a curly quote (${code}) stands here; strings take straight quotes (")`
        : `${space} (${code}) stands here; only a plain space separates words`,
    );
  }

  #items(start: number, depth: number): Value[] {
    const items: Value[] = [];
    for (let next = this.#peek(); next !== ')'; next = this.#peek()) {
      if (next === undefined) this.#fail(start, 'this parenthesis is never closed');
      items.push(this.#datum(depth + 1, true));
    }
    this.#at++;
    return items;
  }

  #list(start: number, depth: number): Value {
    const items = this.#items(start, depth);
    const dot = items.indexOf(DOT);
    if (dot === 0 || (dot > 0 && (dot !== items.length - 2 || items.at(-1) === DOT))) {
      this.#fail(start, 'a dot must stand before the last item of a list');
    }
    const tail = dot > 0 ? (items.splice(dot)[1] as Value) : null;
    const head = items.shift();
    return head === undefined ? null : new Pair(head, makeList(items, tail), this.#since(start));
  }

  #sharp(start: number, depth: number): Value {
    const second = this.#text[this.#at++];
    if (second === '"') return this.#string(start, true);
    if (second === '(') return this.#items(start, depth);
    if (second === '\\' && this.#at < this.#text.length) {
      const name = this.#text[this.#at++] + this.#take(ATOM);
      const coded = /^x[\da-f]{2}$/i.test(name) ? String.fromCharCode(Number(`0${name}`)) : undefined;
      const text = name.length === 1 ? name : (CHARACTERS.get(name.toLowerCase()) ?? coded);
      return text === undefined ? this.#fail(start, 'unknown character name') : new Char(text);
    }
    this.#at = start;
    const word = this.#take(ATOM);
    this.#refusePasted(word, start);
    if (word === '#t' || word === '#f') return word === '#t';
    return parseNumber(word) ?? this.#fail(start, 'unknown # syntax; a comment starts with a semicolon');
  }

  #string(start: number, raw: boolean): string {
    const from = this.#at;
    let escapes = false;
    for (let code = this.#text.charCodeAt(from); code !== 0x22; code = this.#text.charCodeAt(++this.#at)) {
      if (Number.isNaN(code)) this.#failUnclosed(start);
      if (code !== 0x5c || raw) continue;
      escapes = true;
      this.#at++;
    }
    const written = this.#text.slice(from, this.#at++);
    // No escape is longer than four characters, so a longer text need not be decoded to be refused.
    const text = escapes && written.length <= 4 * MAX_STRING_BYTES ? decode(written) : written;
    if (text.length * 3 > MAX_STRING_BYTES && Buffer.byteLength(text) > MAX_STRING_BYTES) {
      this.#fail(start, `a string is longer than the limit of ${MAX_STRING_BYTES} bytes; pass it as a param`);
    }
    return text;
  }

  #failUnclosed(start: number): never {
    const hint = CURLY_QUOTE.test(this.#text.slice(start)) ? '; a curly quote does not close it' : '';
    return this.#fail(start, `this string is never closed${hint}`);
  }

  #take(pattern: RegExp): string {
    const start = this.#at;
    pattern.lastIndex = start;
    pattern.test(this.#text);
    this.#at = pattern.lastIndex;
    return this.#text.slice(start, this.#at);
  }

  #since(start: number): Origin {
    return { script: this.#script, start, end: this.#at };
  }

  #fail(start: number, reason: string, Kind?: typeof BindingError): never {
    throw errorAt(this.#since(start), reason, Kind);
  }
}

/** A numeric escape is one byte, so several of them may spell one character. */
function decode(written: string): string {
  const bytes = Buffer.from(written)
    .toString('latin1')
    .replace(ESCAPE, (_, hex?: string, octal?: string, other?: string) =>
      other === undefined
        ? String.fromCharCode(Number(hex ? `0x${hex}` : `0o${octal}`))
        : (ESCAPED[other] ?? other),
    );
  return Buffer.from(bytes, 'latin1').toString();
}
