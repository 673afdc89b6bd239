import type * as v from 'valibot';
import { absolute } from '../support/paths.js';
import type { Policy } from './policy.js';
import { MAX_POLICY_BYTES, type Source, takeSource } from './source.js';

/** All that the rest of the library knows of a policy format. `Input` is the object that users write. */
export interface FormatDefinition<Input> {
  readonly schema: v.GenericSchema<Input>;
  /** For a format whose policies are text. */
  readonly text?: TextForm;
  /** A policy by which `capabilities` asks whether this host can enforce the format. */
  readonly sample: Input;
  /** @throws RequestError for a fault in the policy's fields, and PolicyError for one in its text. */
  load(input: Input): Policy;
  /** The same policy, with its relative paths started from a directory. */
  anchor(input: Input, directory: string): Input;
  /** On the fields that are accepted and have no effect. */
  warnings?(input: Input): string[];
  /** Where the sandboxed program starts, if the policy says so. */
  workingDirectory?(input: Input): string | undefined;
  /** Where this host keeps a path that is written for the format's own system. */
  hostPath?(written: string): string;
}

/** Where a format's text goes, and how the command line recognises a file of it. */
export interface TextForm {
  /** The field that holds the text, in place of `file`. */
  readonly field: string;
  readonly extensions: readonly string[];
  /** Matches text that is not JSON. */
  readonly pattern?: RegExp;
  /** Any of these keys marks a JSON document. */
  readonly jsonKeys: readonly string[];
}

interface WithFile {
  readonly format: string;
  readonly file?: string | undefined;
}

export function anchorFile<Input extends WithFile>(input: Input, directory: string): Input {
  return input.file === undefined ? input : { ...input, file: absolute(input.file, directory) };
}

const CACHE_ENTRIES = 32;
const CACHE_CHARACTERS = 2 * MAX_POLICY_BYTES;

/** By text, so that a file which has changed can never hit. A Map keeps the newest last. */
const cache = new Map<string, { readonly options: string; readonly policy: Policy }>();
let cachedCharacters = 0;

/** Loads a policy from its inline `field` or its file, or gives the one that the same text and options gave. */
export function loadText<Field extends string, Options>(
  input: WithFile & { readonly [Key in Field]?: string | object | undefined },
  field: Field,
  options: Options,
  load: (source: Source, options: Options) => Policy,
): Policy {
  const source = takeSource(field, input[field], input.file);
  const key = JSON.stringify([input.format, source.file, options]);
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
