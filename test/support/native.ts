import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hasProgram, needs, root } from './prerequisites.js';

export const withCompiler = needs({ Linux: process.platform === 'linux', cc: hasProgram('cc') });

/** Compiles C text, which may include the ABI header, and gives the program's path. */
export function compile(directory, name, source) {
  const program = join(directory, name);
  writeFileSync(`${program}.c`, `#define _GNU_SOURCE\n${source}`);
  execFileSync('cc', ['-I', join(root, 'abi'), '-o', program, `${program}.c`]);
  return program;
}
