import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fixture } from '../../lib/index.js';

const source = (...names) => join(import.meta.dirname, ...names);

export function canLinkStatically() {
  return spawnSync('cc', ['-print-file-name=libc.a'], { encoding: 'utf8' }).stdout?.startsWith('/');
}

/** Compiles the adversary and its two helpers. They are static, so that a policy has one file to allow. */
export function compilePrograms() {
  const directory = fixture();
  const compile = (name, ...args) => {
    execFileSync('cc', ['-D_GNU_SOURCE', '-static', '-no-pie', '-o', directory.path(name), ...args]);
    return directory.path(name);
  };
  const parts = readdirSync(source('program')).filter((name) => name.endsWith('.c'));
  const observer = compile('observer', source('observer.c'));
  return {
    adversary: compile('adversary', ...parts.map((name) => source('program', name))),
    tool: readFileSync(compile('tool', '-nostdlib', '-fno-stack-protector', source('tool.c'))),
    observer,
    observe: (args, options = {}) => execFileSync(observer, args, { encoding: 'utf8', ...options }),
    remove: directory.remove,
  };
}
