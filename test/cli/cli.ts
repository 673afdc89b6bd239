import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { root } from '../support/prerequisites.js';

export const bin = join(root, 'dist/cli.js');

export function start(args, options = {}, program = [process.execPath, bin]) {
  const child = spawn(program[0], [...program.slice(1), ...args], options);
  onTestFinished(() => void child.kill('SIGKILL'));
  child.stdin?.on('error', () => {});
  return child;
}

export async function finish(child) {
  const [stdout, stderr, [status, signal]] = await Promise.all([
    child.stdout.destroyed ? '' : text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { status, signal, stdout, stderr, json: () => JSON.parse(stdout) };
}

/** Runs the built command to its end. */
export function cli(args, { input = '', program = undefined, ...options } = {}) {
  const child = start(args, options, program);
  child.stdin.end(input);
  return finish(child);
}

/** Runs a shell command in which `pw` is the built command. */
export const shell = (command, options = {}) =>
  cli([`pw() { '${process.execPath}' '${bin}' "$@"; }; ${command}`], { ...options, program: ['bash', '-c'] });

export const records = (stdout) =>
  stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

export const readQuery = (value) =>
  JSON.stringify({ operation: 'file-read-data', filter: { kind: 'path', value } });

/** A landlockconfig file that handles reading, and grants it beneath these paths. */
export const readableToml = (...paths) =>
  `[[path_beneath]]\nallowed_access = ["read_file"]\nparent = ${JSON.stringify(paths)}\n`;
