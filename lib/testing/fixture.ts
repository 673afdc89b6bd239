import {
  chmodSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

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

/** A temporary directory. It is removed by `using`, by `remove()`, or when the process exits. */
export interface Fixture extends Disposable, AsyncDisposable {
  /** The directory, with no symbolic link in its path. */
  readonly root: string;
  /** The path of something in it. */
  path(...names: string[]): string;
  /** Removes it, with all that it holds. */
  remove(): void;
}

const alive = new Set<string>();

function removeAll(): void {
  for (const root of alive) remove(root);
}

/**
 * Makes a disposable temporary tree.
 *
 * @example
 * using tree = fixture({ 'project/notes.txt': 'hello', cache: {}, latest: fixture.symlink('project') });
 */
export function fixture(tree: Tree = {}): Fixture {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'policywitness-')));
  if (alive.size === 0) process.on('exit', removeAll);
  alive.add(root);
  const dispose = (): void => remove(root);
  try {
    plant(root, tree);
  } catch (error) {
    dispose();
    throw error;
  }
  return {
    root,
    path: (...names) => join(root, ...names),
    remove: dispose,
    [Symbol.dispose]: dispose,
    [Symbol.asyncDispose]: async () => dispose(),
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

function remove(root: string): void {
  if (!alive.delete(root)) return;
  if (alive.size === 0) process.off('exit', removeAll);
  try {
    rmSync(root, { recursive: true, force: true });
  } catch {
    // Tests of file modes leave directories that their owner may not enter.
    unlock(root);
    rmSync(root, { recursive: true, force: true });
  }
}

function unlock(path: string): void {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) return;
  chmodSync(path, 0o700);
  for (const name of readdirSync(path)) unlock(join(path, name));
}
