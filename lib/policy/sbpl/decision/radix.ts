/** Items filed under texts, for finding those whose text is the given one or the start of it. */
export class Radix<Item> {
  #label = '';
  #children: Map<number, Radix<Item>> | undefined;
  #exact: Item[] | undefined;
  #prefixed: Item[] | undefined;

  add(key: string, item: Item, asPrefix: boolean): void {
    let node: Radix<Item> = this;
    for (let at = 0; at < key.length; at += node.#label.length) node = node.#descend(key, at);
    if (asPrefix) node.#prefixed ??= [];
    else node.#exact ??= [];
    (asPrefix ? node.#prefixed : node.#exact)?.push(item);
  }

  /**
   * Adds the lists of items for a text to `found`, the longest key last. With a separator, the text is only a
   * start: prefixes that go on past it count too, as long as they reach no further separator.
   */
  find(text: string, found: Item[][], separator?: string): void {
    let node: Radix<Item> = this;
    for (let at = 0; ; at += node.#label.length) {
      if (node.#prefixed) found.push(node.#prefixed);
      if (at === text.length) break;
      const child = node.#children?.get(text.charCodeAt(at));
      if (!child) return;
      if (!text.startsWith(child.#label, at)) {
        if (separator && child.#label.startsWith(text.slice(at)))
          child.#gather(found, separator, text.length - at);
        return;
      }
      node = child;
    }
    if (separator) for (const child of node.#children?.values() ?? []) child.#gather(found, separator, 0);
    else if (node.#exact) found.push(node.#exact);
  }

  #gather(found: Item[][], separator: string, from: number): void {
    if (this.#label.includes(separator, from)) return;
    if (this.#prefixed) found.push(this.#prefixed);
    for (const child of this.#children?.values() ?? []) child.#gather(found, separator, 0);
  }

  /** The child whose whole label continues the key, made or split off if need be. */
  #descend(key: string, at: number): Radix<Item> {
    this.#children ??= new Map();
    const first = key.charCodeAt(at);
    const old = this.#children.get(first);
    if (old && key.startsWith(old.#label, at)) return old;
    const child = new Radix<Item>();
    let shared = old ? 1 : key.length - at;
    if (old) {
      while (old.#label[shared] === key[at + shared]) shared++;
      old.#label = old.#label.slice(shared);
      child.#children = new Map([[old.#label.charCodeAt(0), old]]);
    }
    child.#label = key.slice(at, at + shared);
    this.#children.set(first, child);
    return child;
  }
}
