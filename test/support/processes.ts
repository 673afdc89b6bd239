import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { root } from './prerequisites.js';

function statusOf(pid) {
  try {
    const [state, parent] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
    return { pid, state, parent: Number(parent), command: readFileSync(`/proc/${pid}/cmdline`, 'utf8') };
  } catch {
    return undefined;
  }
}

const everyProcess = () =>
  readdirSync('/proc').flatMap((name) => (Number(name) && statusOf(Number(name))) || []);

export const isRunning = (pid) => ![undefined, 'Z'].includes(statusOf(pid)?.state);

/** Parents before their children. */
export function descendantsOf(pid, all = everyProcess()) {
  return all
    .filter(({ parent }) => parent === pid)
    .flatMap((child) => [child, ...descendantsOf(child.pid, all)]);
}

/** The processes that have this text on their command line. */
export const processesWith = (text) => everyProcess().filter(({ command }) => command.includes(text));

/** A number of seconds for `sleep` that no other process has on its command line. */
export const uniqueSeconds = () => `600.${process.pid}${process.hrtime.bigint() % 1000000n}`;

/** Starts a module in a new Node process, with the built package's exports as `pw` and `data` as given. */
export function startScript(
  code,
  data = {},
  { prefix = [], library = join(root, 'dist/index.js'), ...options } = {},
) {
  const source = `import * as pw from ${JSON.stringify(library)};\nconst data = ${JSON.stringify(data)};\n${code}`;
  const [program, ...args] = [
    ...prefix,
    process.execPath,
    '--expose-gc',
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
