import {
  chmodSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { ASYNC_DISPOSE, DISPOSE } from '../support/disposal.js';
import { removeAtExit } from './removal.js';

const PREFIX = 'policywitness-';

/** Names and what they hold: text or bytes for a file, a tree for a directory. A name may have slashes. */
export interface Tree {
  [name: string]: string | Uint8Array | Tree | SymbolicLink;
}

/** A symbolic link in a `Tree`. Make one with `fixture.symlink`. */
export class SymbolicLink {
  /** The link's text. */
  readonly target: string;

  constructor(target: string) {
    this.target = target;
  }
}

/** A temporary directory. It is removed by `using`, by `remove()`, or when the process or the test run ends. */
export interface Fixture extends Disposable, AsyncDisposable {
  /** The directory, with no symbolic link in its path. */
  readonly root: string;
  /** The path of something in it. */
  path(...names: string[]): string;
  /** Removes it, with all that it holds. */
  remove(): void;
}

/**
 * Makes a disposable temporary tree.
 *
 * @example
 * using tree = fixture({ 'project/notes.txt': 'hello', cache: {}, latest: fixture.symlink('project') });
 */
export function fixture(tree: Tree = {}): Fixture {
  const temporary = realpathSync(tmpdir());
  const outer = mkdtempSync(join(temporary, PREFIX));
  const dispose = removeAtExit(outer);
  let root = outer;
  try {
    // The tree is open to every user, so where others can look, it lies in a directory that they cannot list.
    if (statSync(temporary).mode & 0o011) {
      root = mkdtempSync(join(outer, PREFIX));
      chmodSync(outer, 0o711);
    }
    plant(root, tree);
    openToAll(root);
  } catch (error) {
    dispose();
    throw error;
  }
  return {
    root,
    path: (...names) => join(root, ...names),
    remove: dispose,
    [DISPOSE]: dispose,
    [ASYNC_DISPOSE]: async () => dispose(),
  };
}

/** A symbolic link with this text, for a `Tree`. */
fixture.symlink = (target: string): SymbolicLink => new SymbolicLink(target);

function plant(root: string, tree: Tree): void {
  const links: [string, string][] = [];
  const fill = (directory: string, entries: Tree): void => {
    for (const [name, content] of Object.entries(entries)) {
      const path = join(directory, name);
      if (!path.startsWith(`${root}/`) || name.startsWith('/')) {
        throw new TypeError(`fixture: ${JSON.stringify(name)} does not name something inside the tree`);
      }
      const isFile = typeof content === 'string' || ArrayBuffer.isView(content);
      mkdirSync(isFile || content instanceof SymbolicLink ? dirname(path) : path, { recursive: true });
      if (content instanceof SymbolicLink) links.push([content.target, path]);
      else if (isFile) writeFileSync(path, content as string);
      else fill(path, content);
    }
  };
  fill(root, tree);
  // Links come last, so that nothing is ever written through one.
  for (const [target, path] of links) symlinkSync(target, path);
}

/** A launcher may change the user, and the fixture's modes must not pass for a protection of the sandbox's. */
function openToAll(directory: string): void {
  for (const entry of readdirSync(directory, { withFileTypes: true })) {
    if (entry.isDirectory()) openToAll(join(directory, entry.name));
    else if (entry.isFile()) chmodSync(join(directory, entry.name), 0o666);
  }
  chmodSync(directory, 0o777);
}
