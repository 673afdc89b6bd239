import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, cpSync, symlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { onTestFinished } from 'vitest';
import { workerPath } from '../../lib/index.js';
import { everyProcess, inspect } from '../../scripts/processes.js';
import { tree } from './policies.js';
import { root } from './prerequisites.js';

export const isRunning = (pid) => inspect(pid)?.zombie === false;

/** The processes that have this text on their command line. */
export const processesWith = (text) => everyProcess().filter(({ command }) => command.includes(text));

/** A number of seconds for `sleep` that no other process has on its command line. */
export const uniqueSeconds = () => `600.${process.pid}${process.hrtime.bigint() % 1000000n}`;

/** The entry of a copy of the built package, since the checkout may lie where another user cannot reach it. */
export function readablePackage() {
  const copy = tree();
  for (const part of ['dist', 'abi', 'package.json', relative(root, dirname(workerPath()))]) {
    cpSync(join(root, part), copy.path(part), {
      recursive: true,
      filter: (path) => !/obj\.target|\.deps/.test(path),
    });
  }
  symlinkSync(join(root, 'node_modules'), copy.path('node_modules'));
  chmodSync(copy.root, 0o755);
  return copy.path('dist/index.js');
}

/** Starts a module in a new Node process, with the built package's exports as `pw` and `data` as given. */
export function startScript(
  code,
  data = {},
  { prefix = [], node = process.execPath, library = join(root, 'dist/index.js'), ...options } = {},
) {
  const source = `import * as pw from ${JSON.stringify(library)};\nconst data = ${JSON.stringify(data)};\n${code}`;
  const [program, ...args] = [
    ...prefix,
    node,

    '--input-type=module',
    '-e',
    source,
  ];
  const child = spawn(program, args, options);
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

/** Runs such a module to its end, and gives the JSON that it printed. */
export async function runScript(code, data?, options?) {
  const child = startScript(code, data, options);
  const [stdout, stderr, [status]] = await Promise.all([
    child.stdout.toArray(),
    child.stderr.toArray(),
    once(child, 'close'),
  ]);
  if (status !== 0 || stderr.length) throw new Error(`the script exited with ${status}: ${stderr.join('')}`);
  return JSON.parse(stdout.join(''));
}
