import type { CommandPolicy, SbplPolicy, SinglePolicy } from '../specimen/types.js';
import { absolute } from '../support/paths.js';
import { RequestError } from '../support/request-error.js';
import { suggestOrList } from '../support/suggest.js';
import { loadCommand } from './command/index.js';
import { PolicyError } from './errors.js';
import { loadLandlock } from './landlock/index.js';
import type { Policy } from './policy.js';
import { AUGMENTS } from './sbpl/augments.js';
import { loadSbpl } from './sbpl/index.js';
import { loadSeccomp } from './seccomp/index.js';
import { MAX_POLICY_BYTES, readSource, type Source } from './source.js';

const CACHE_ENTRIES = 32;
const CACHE_CHARACTERS = 2 * MAX_POLICY_BYTES;

/** By text, so that a file which has changed can never hit. A Map keeps the newest last. */
const cache = new Map<string, { readonly options: string; readonly policy: Policy }>();
let cachedCharacters = 0;

/** @throws RequestError for a fault in the policy's fields, and PolicyError for one in its text. */
export function loadPolicy(input: SinglePolicy): Policy {
  switch (input.format) {
    case 'sbpl': {
      const options = sbplOptions(input);
      return remembered(sourceOf('sbpl_source', input.sbpl_source, input.file), options, loadSbpl);
    }
    case 'landlock': {
      const options = { written: typeof input.config !== 'object', abi: input.abi };
      return remembered(sourceOf('config', input.config, input.file), options, loadLandlock);
    }
    case 'seccomp': {
      const options = { written: typeof input.profile !== 'object', capabilities: input.capabilities };
      return remembered(sourceOf('profile', input.profile, input.file), options, loadSeccomp);
    }
    case 'command':
      return loadCommand(launcherOf(input));
  }
}

function remembered<Options>(
  source: Source,
  options: Options,
  load: (source: Source, options: Options) => Policy,
): Policy {
  const key = JSON.stringify([load.name, source.file, options]);
  const hit = cache.get(source.text);
  const policy = hit?.options === key && !hit.policy.isStale?.() ? hit.policy : load(source, options);
  if (!cache.delete(source.text)) cachedCharacters += source.text.length;
  cache.set(source.text, { options: key, policy });
  for (const oldest of cache.keys()) {
    if (cache.size <= CACHE_ENTRIES && cachedCharacters <= CACHE_CHARACTERS) break;
    cache.delete(oldest);
    cachedCharacters -= oldest.length;
  }
  return policy;
}

function sourceOf(field: string, inline: string | object | undefined, file: string | undefined): Source {
  if (inline === undefined) {
    if (file === undefined) throw new PolicyError(`the policy has neither ${field} nor file`);
    return readSource(absolute(file));
  }
  if (file !== undefined) throw new RequestError(['file'], `cannot be given together with ${field}`);
  const text = typeof inline === 'string' ? inline.replace(/^\uFEFF/, '') : toJson(inline, field);
  if (text.length * 3 > MAX_POLICY_BYTES && Buffer.byteLength(text) > MAX_POLICY_BYTES) {
    throw new RequestError([field], 'is past the limit of 4 MiB of policy text');
  }
  if (typeof inline === 'string' ? text.includes('\0') : /(?<!\\)(\\\\)*\\u0000/.test(text)) {
    throw new RequestError([field], 'holds a NUL byte');
  }
  return { text };
}

function toJson(value: object, field: string): string {
  try {
    return JSON.stringify(value) ?? 'null';
  } catch (error) {
    const [reason] = (error as Error).message.split('\n');
    if (!reason?.includes('BigInt')) throw new RequestError([field], `is not JSON data: ${reason}`);
  }
  // A seccomp profile needs all 64 bits of a number, which only a bigint can hold.
  const marked = JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? `\0bigint ${item}` : item));
  return marked.replace(/"\\u0000bigint (-?\d+)"/g, '$1');
}

function sbplOptions({ params, augments, import_paths }: SbplPolicy): Parameters<typeof loadSbpl>[1] {
  augments?.forEach((name, index) => {
    if (Object.hasOwn(AUGMENTS, name)) return;
    const hint = suggestOrList(name, Object.keys(AUGMENTS));
    throw new RequestError(['augments', index], `unknown augment ${JSON.stringify(name)}${hint}`);
  });
  if (Object.values(params ?? {}).reduce((total, value) => total + value.length, 0) > MAX_POLICY_BYTES) {
    throw new RequestError(['params'], 'is past the limit of 4 MiB of policy text');
  }
  return { params, augments, importPaths: import_paths?.map((path) => absolute(path)) };
}

function launcherOf({ argv, wrap, cwd, env }: CommandPolicy): Parameters<typeof loadCommand>[0] {
  if (argv && wrap) throw new RequestError(['wrap'], 'cannot be given together with argv');
  if (!wrap && !argv?.[0])
    throw new RequestError(['argv'], 'a command policy needs an argv that names a launcher, or wrap');
  return { argv, wrap, cwd: cwd === undefined ? undefined : absolute(cwd), env };
}
