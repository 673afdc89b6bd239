import { existsSync } from 'node:fs';
import type { DiffOptions, FileAction, Requirement } from '../explore/index.js';
import { absolute, currentDirectory } from '../support/paths.js';
import { integer, type Options, type Values } from './arguments.js';
import { UsageError } from './exit.js';
import { OUTPUT_OPTIONS } from './output.js';
import { expandHome } from './paths.js';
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
    roots: values.root?.map((path) => toPath('root', path)),
    mutable: values.mutable?.map((path) => toPath('mutable', path)),
    timeoutMs: integer('timeout-ms', values['timeout-ms'], 1),
  };
}

/** `PATH` or `PATH:read,write`. The path comes first, so that a shell expands its `~`. */
export function parseRequirement(option: string, text: string): Requirement {
  // A file's own name may end as a list of actions does.
  const parts = existsSync(expandHome(text)) ? null : /^(.*):([a-zA-Z,]+)$/s.exec(text);
  const [, path = text, names = 'read,write'] = parts ?? [];
  // `fuzz` checks the names.
  const actions = names.split(',') as FileAction[];
  return isGlob(path) ? { glob: toGlob(option, path), actions } : { beneath: toPath(option, path), actions };
}

/** An absolute glob. What the user did not type as a wildcard, such as the working directory, stays text. */
export function toGlob(option: string, text: string): string {
  if (!isGlob(text)) return escapeGlob(toPath(option, text));
  if (text.startsWith('~/')) return escapeGlob(expandHome('~')) + text.slice(1);
  const directory = currentDirectory();
  return absolute(expandHome(text), directory && escapeGlob(directory));
}

const isGlob = (text: string): boolean => /[*?[{]/.test(text) && !existsSync(expandHome(text));

const escapeGlob = (path: string): string => path.replace(/[\\*?[\]{}()!+@|]/g, '\\$&');

/** An unset shell variable leaves an empty path, which must not come to mean the working directory. */
function toPath(option: string, text: string): string {
  if (text === '') throw new UsageError(`--${option} needs a path`);
  return absolute(expandHome(text));
}
