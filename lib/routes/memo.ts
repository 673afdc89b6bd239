/** Values that are worked out once for each scope, and go when it goes. */
export class Memo<Key, Value> {
  readonly #scopes = new WeakMap<object, Map<Key, Value>>();

  obtain(scope: object, key: Key, make: () => Value): Value {
    let values = this.#scopes.get(scope);
    if (!values) {
      values = new Map();
      this.#scopes.set(scope, values);
    }
    const known = values.get(key);
    if (known !== undefined || values.has(key)) return known as Value;
    const value = make();
    values.set(key, value);
    return value;
  }
}
