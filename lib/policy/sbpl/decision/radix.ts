/** Which texts a key stands for: itself, all that start with it, or itself and the paths beneath it. */
export type Reach = 'literal' | 'prefix' | 'subpath';

/**
 * Items filed under texts, for finding those whose text is the given one or the start of it.
 *
 * A large profile's time goes to the garbage collector, so a node is one object. In place of a map of
 * children, siblings hang from each other by successive bits of their first character, at most 16 deep.
 */
export class Radix<Item> {
  #label = '';
  #first = 0;
  #child: Radix<Item> | undefined;
  #zero: Radix<Item> | undefined;
  #one: Radix<Item> | undefined;
  #exact: Item[] | undefined;
  #prefixed: Item[] | undefined;
  #subpath: Item[] | undefined;

  add(key: string, item: Item, reach: Reach): void {
    let node: Radix<Item> = this;
    for (let at = 0; at < key.length; at += node.#label.length) node = node.#descend(key, at);
    if (reach === 'literal') node.#exact = plus(node.#exact, item);
    else if (reach === 'prefix' || key.endsWith('/')) node.#prefixed = plus(node.#prefixed, item);
    else node.#subpath = plus(node.#subpath, item);
  }

  /**
   * Adds the lists of items for a text to `found`, the longest key last. With a separator, the text is only a
   * start: prefixes that go on past it count too, as long as they reach no further separator.
   */
  find(text: string, found: Item[][], separator?: string): void {
    let node: Radix<Item> = this;
    for (let at = 0; ; at += node.#label.length) {
      if (node.#prefixed) found.push(node.#prefixed);
      if (node.#subpath && (at === text.length || text[at] === '/')) found.push(node.#subpath);
      if (at === text.length) break;
      const child = node.#childAt(text.charCodeAt(at));
      if (!child) return;
      if (child.#label.length > 1 && !text.startsWith(child.#label, at)) {
        if (separator && child.#label.startsWith(text.slice(at)))
          child.#gather(found, separator, text.length - at);
        return;
      }
      node = child;
    }
    if (separator) Radix.#gatherSiblings(node.#child, found, separator);
    else if (node.#exact) found.push(node.#exact);
  }

  #gather(found: Item[][], separator: string, from: number): void {
    if (this.#label.includes(separator, from)) return;
    if (this.#prefixed) found.push(this.#prefixed);
    Radix.#gatherSiblings(this.#child, found, separator);
  }

  static #gatherSiblings<Item>(node: Radix<Item> | undefined, found: Item[][], separator: string): void {
    if (!node) return;
    node.#gather(found, separator, 0);
    Radix.#gatherSiblings(node.#zero, found, separator);
    Radix.#gatherSiblings(node.#one, found, separator);
  }

  #childAt(first: number): Radix<Item> | undefined {
    let node = this.#child;
    for (let bits = first; node && node.#first !== first; bits >>= 1)
      node = bits & 1 ? node.#one : node.#zero;
    return node;
  }

  /** The child whose whole label continues the key, made or split if need be. */
  #descend(key: string, at: number): Radix<Item> {
    const child = this.#childAt(key.charCodeAt(at));
    if (!child) return this.#addChild(key.slice(at));
    const label = child.#label;
    let shared = 1;
    while (shared < label.length && label.charCodeAt(shared) === key.charCodeAt(at + shared)) shared++;
    if (shared < label.length) child.#split(shared);
    return child;
  }

  #addChild(label: string): Radix<Item> {
    const added = new Radix<Item>();
    added.#label = label;
    added.#first = label.charCodeAt(0);
    this.#child ??= added;
    for (let node = this.#child, bits = added.#first; node !== added; bits >>= 1) {
      if (bits & 1) node.#one ??= added;
      else node.#zero ??= added;
      node = (bits & 1 ? node.#one : node.#zero) as Radix<Item>;
    }
    return added;
  }

  /** Keeps the start of the label and its place among its siblings, and hands all else to an only child. */
  #split(length: number): void {
    const below = this.#child;
    this.#child = undefined;
    const rest = this.#addChild(this.#label.slice(length));
    rest.#child = below;
    rest.#exact = this.#exact;
    rest.#prefixed = this.#prefixed;
    rest.#subpath = this.#subpath;
    this.#label = this.#label.slice(0, length);
    this.#exact = undefined;
    this.#prefixed = undefined;
    this.#subpath = undefined;
  }
}

function plus<Item>(items: Item[] | undefined, item: Item): Item[] {
  items?.push(item);
  return items ?? [item];
}
