import { readFileSync } from 'node:fs';
import { parseMountTable } from '../../../policy/command/mount-table.js';
import { rebase } from '../../../policy/command/mount-tree.js';
import type { Disk } from '../../../policy/disk.js';
import { isWithin } from '../../../support/paths.js';

/** The directories and files that this host has mounted at several paths. */
export class HostAliases {
  readonly #others = new Map<string, Set<string>>();

  constructor(disk: Disk) {
    const text = readMountinfo();
    const table = text === undefined ? undefined : parseMountTable(text, text);
    for (const { path } of table?.mounts ?? []) {
      const paths = table?.findHostPaths(path).filter((each) => disk.locate(each).entry) ?? [];
      for (const one of paths.length > 1 ? paths : []) {
        this.#others.set(
          one,
          new Set([...(this.#others.get(one) ?? []), ...paths.filter((other) => other !== one)]),
        );
      }
    }
  }

  /** The other paths of a mount point or of a mount's source. */
  findAt(path: string): Iterable<string> {
    return (this.#others.size > 0 && this.#others.get(path)) || [];
  }

  /** The other paths of anything in a mount. */
  findAbove(path: string): string[] {
    return [...this.#others]
      .filter(([above]) => isWithin(path, above))
      .flatMap(([above, others]) => Array.from(others, (other) => rebase(path, above, other)));
  }
}

function readMountinfo(): string | undefined {
  try {
    return readFileSync('/proc/self/mountinfo', 'utf8');
  } catch {
    return undefined;
  }
}
