import { Fault, type Value } from './values.js';

const MAX_SCOPES = 1000;

export class Scope {
  readonly bindings = new Map<string, Value>();
  readonly depth: number;

  constructor(readonly parent?: Scope) {
    this.depth = parent ? parent.depth + 1 : 0;
    if (this.depth > MAX_SCOPES) throw new Fault(`scopes are nested past the limit of ${MAX_SCOPES}`);
  }

  /** The innermost scope that binds the name. */
  holder(name: string): Scope | undefined {
    let scope: Scope | undefined = this;
    while (scope && !scope.bindings.has(name)) scope = scope.parent;
    return scope;
  }

  *names(): Iterable<string> {
    for (let scope: Scope | undefined = this; scope; scope = scope.parent) yield* scope.bindings.keys();
  }
}
