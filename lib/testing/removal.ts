// Removes the fixtures that a program leaves behind.
import { chmodSync, lstatSync, readdirSync, rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { runInThisContext } from 'node:vm';
import { childProcess, workerThreads } from '../support/libraries.js';

/** Reads `+directory` and `-directory` until its input ends, and removes the directories that are left. */
const REMOVER = `
  awk '/^[+]/ { left[substr($0, 2)] } /^-/ { delete left[substr($0, 2)] } END { for (d in left) print d }' <&3 |
  while IFS= read -r directory; do
    case $directory in /*policywitness-??????) ;; *) continue ;; esac
    rm -rf "$directory" || { find "$directory" -type d -exec chmod u+rwx {} ';'; rm -rf "$directory"; }
  done 2>/dev/null &`;

interface Pending {
  readonly directories: Set<string>;
  readonly remover: Socket | undefined;
}

const PENDING = Symbol.for('policywitness.fixtures');

/** Has a directory removed when the program ends. Gives a function that removes it at once. */
export function removeAtExit(directory: string): () => void {
  const { directories, remover } = findPending();
  // A line break would make two names of one.
  const tell = (sign: '+' | '-'): unknown =>
    directory.includes('\n') || remover?.write(`${sign}${directory}\n`);
  directories.add(directory);
  tell('+');
  return () => {
    if (!directories.delete(directory)) return;
    removeTree(directory);
    tell('-');
  };
}

/** Jest gives each test file a copy of this module, and a copy of `process` that never exits. */
function findPending(): Pending {
  const real: NodeJS.Process & { [PENDING]?: Pending } = runInThisContext('globalThis.process');
  if (real[PENDING]) return real[PENDING];
  const directories = new Set<string>();
  real.on('exit', () => directories.forEach(removeTree));
  // Test runners kill their processes and terminate their threads, so that no `exit` event comes.
  const mayBeKilled = real !== process || !workerThreads().isMainThread || '__vitest_worker__' in globalThis;
  real[PENDING] = { directories, remover: mayBeKilled ? startRemover() : undefined };
  return real[PENDING];
}

function startRemover(): Socket | undefined {
  // It holds our standard error, so that whoever reads that to its end finds the directories gone.
  const child = childProcess().spawn('/bin/sh', ['-c', REMOVER], {
    cwd: '/',
    detached: true,
    stdio: ['ignore', 2, 'ignore', 'pipe'],
  });
  // Where there is no shell, the `exit` event has to do.
  child.on('error', () => {}).unref();
  return (child.stdio?.[3] as Socket | undefined)?.on('error', () => {}).unref();
}

function removeTree(root: string): void {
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
