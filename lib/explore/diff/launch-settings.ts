// What can be read of a launcher without a model: its command line, and the JSON files that it names.
import { readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import type { Launcher } from '../../policy/policy.js';
import { absolute, currentDirectory } from '../../support/paths.js';

const MAX_SETTINGS_BYTES = 1 << 20;
const MAX_DEPTH = 16;

/** The parts in which two launchers differ. Two functions may differ whatever their text. */
export function listLaunchDifferences(before: Launcher, after: Launcher): string[] {
  const fields = (['argv', 'wrap', 'cwd', 'env'] as const).filter(
    (field) => !isDeepStrictEqual(before[field], after[field]),
  );
  const [was, is] = [readSettings(before), readSettings(after)];
  const keys = [...new Set([...was.keys(), ...is.keys()])].filter(
    (key) => !isDeepStrictEqual(was.get(key), is.get(key)),
  );
  return [...fields, ...keys.map((key) => `the setting ${key}`)];
}

/** Whatever its arguments and settings say that could be a path. */
export function listNamedPaths(launcher: Launcher): string[] {
  const texts = [...(launcher.argv?.slice(1) ?? []), ...[...readSettings(launcher).values()].flat()];
  return texts.flatMap((text) => (typeof text === 'string' && toPath(text, launcher)) || []);
}

function toPath(text: string, { cwd = currentDirectory() }: Launcher): string | undefined {
  const path = text.replace(/^--[\w-]+=/, '').replace(/^~(?=\/|$)/, homedir);
  return path === '' || path.includes('\0') || (!cwd && !path.startsWith('/'))
    ? undefined
    : absolute(path, cwd);
}

/** The values in its JSON files, by their dotted keys. */
function readSettings(launcher: Launcher): Map<string, unknown[]> {
  const settings = new Map<string, unknown[]>();
  const add = (value: unknown, keys: readonly string[]): void => {
    if (typeof value === 'object' && value !== null && !Array.isArray(value) && keys.length < MAX_DEPTH) {
      for (const [key, inner] of Object.entries(value)) add(inner, [...keys, key]);
    } else {
      settings.set(keys.join('.'), (settings.get(keys.join('.')) ?? []).concat(value));
    }
  };
  for (const argument of launcher.argv ?? []) {
    const path = argument.endsWith('.json') && toPath(argument, launcher);
    if (path) add(readJson(path), []);
  }
  return settings;
}

/** The launcher is the judge of its own files, so one that cannot be read says nothing here. */
function readJson(path: string): object {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= MAX_SETTINGS_BYTES
      ? Object(JSON.parse(readFileSync(path, 'utf8')))
      : {};
  } catch {
    return {};
  }
}
