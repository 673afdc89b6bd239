import { existsSync } from 'node:fs';
import type { DiffOptions, FileAction, Requirement } from '../explore/types.js';
import { absolute } from '../support/paths.js';
import { integer, type Options, type Values } from './arguments.js';
import { UsageError } from './exit.js';
import { OUTPUT_OPTIONS } from './output.js';
import { POLICY_OPTIONS } from './policy-input.js';

/** What `diff` and `fuzz` share. */
export const EXPLORING_OPTIONS = {
  root: { type: 'string', multiple: true },
  mutable: { type: 'string', multiple: true },
  'timeout-ms': { type: 'string' },
  ...OUTPUT_OPTIONS,
  ...POLICY_OPTIONS,
} satisfies Options;

export function exploringOptions(values: Values<typeof EXPLORING_OPTIONS>): DiffOptions {
  return {
    roots: values.root?.map((path) => absolute(named('root', path))),
    mutable: values.mutable?.map((path) => absolute(named('mutable', path))),
    timeoutMs: integer('timeout-ms', values['timeout-ms'], 1),
  };
}

/** `PATH` or `PATH:read,write`. The path comes first, so that a shell expands its `~`. */
export function requirement(option: string, text: string): Requirement {
  // A file's own name may end as a list of actions does.
  const parts = existsSync(text) ? null : /^(.*):([a-zA-Z,]+)$/s.exec(text);
  const [, path = text, names = 'read,write'] = parts ?? [];
  // `fuzz` checks the names.
  const actions = names.split(',') as FileAction[];
  if (!/[*?[{]/.test(path) || existsSync(path)) return { beneath: absolute(named(option, path)), actions };
  return { glob: absolute(path, process.cwd().replace(/[\\*?[\]{}()!+@|]/g, '\\$&')), actions };
}

/** An unset shell variable leaves an empty path, which must not come to mean the working directory. */
function named(option: string, path: string): string {
  if (path === '') throw new UsageError(`--${option} needs a path`);
  return path;
}
