import { basename, extname } from 'node:path';
import type { TextForm } from '../policy/format.js';
import {
  FORMAT_NAMES,
  FORMATS,
  type Format,
  findFormat,
  type PolicyInput,
  policySchema,
  type SinglePolicy,
} from '../policy/formats.js';
import { absolute, currentDirectory } from '../support/paths.js';
import { checked, RequestError } from '../support/request-error.js';
import { choice, type Options, type Values } from './arguments.js';
import { UsageError } from './exit.js';
import { type Input, readInput, readJson } from './input.js';
import { applySettings, SETTING_OPTIONS } from './policy-settings.js';

export const POLICY_OPTIONS = { format: { type: 'string' }, ...SETTING_OPTIONS } satisfies Options;

const TEXT_FORMATS = FORMAT_NAMES.filter((name) => FORMATS[name].text);

/** A policy that a command line names. */
export interface NamedPolicy {
  /** The files that it names are absolute. */
  readonly policy: PolicyInput;
  /** What its other relative paths start from: a specimen's own directory, or else the working directory. */
  readonly directory: string;
}

/** Reads each operand: a policy's own file, or JSON that holds a policy object, a stack or a specimen. */
export async function readPolicies<const Paths extends readonly string[]>(
  paths: Paths,
  values: Values<typeof POLICY_OPTIONS>,
): Promise<{ [Index in keyof Paths]: NamedPolicy }> {
  const format = choice('format', values.format, TEXT_FORMATS);
  if (paths.filter((path) => path === '-').length > 1) {
    throw new UsageError('only one policy can come from standard input');
  }
  const named: NamedPolicy[] = [];
  for (const path of paths) named.push(policyIn(await readInput(path), format));
  const layers = named.flatMap(({ policy }) => policy);
  applySettings(layers, values);
  return named as { [Index in keyof Paths]: NamedPolicy };
}

function policyIn(input: Input, given: Format | undefined): NamedPolicy {
  const format = given ?? recogniseText(input);
  if (format) return ownFile(input, format);
  const data: object = Object(readJson(input));
  const has = (key: string): boolean => key in data;
  if (has('policy') || has('probe_plan')) return described(input, (data as { policy: unknown }).policy);
  if (has('format') || Array.isArray(data)) return described(input, data);
  return ownFile(
    input,
    recognise(input, ({ jsonKeys }) => jsonKeys.some(has)),
  );
}

/** Undefined for JSON, whose keys tell. */
function recogniseText(input: Input): Format | undefined {
  const extension = extname(input.name).toLowerCase();
  const named = TEXT_FORMATS.find((name) => FORMATS[name].text?.extensions.includes(extension));
  if (named || extension === '.json' || /^\s*(\{|\[\s*\{|$)/.test(input.text)) return named;
  return recognise(input, ({ pattern }) => pattern?.test(input.text) ?? false);
}

/** @throws UsageError */
function recognise(input: Input, fits: (form: TextForm) => boolean): Format {
  const format = TEXT_FORMATS.find((name) => fits(FORMATS[name].text as TextForm));
  if (format) return format;
  throw new UsageError(
    `cannot tell what kind of policy ${input.name} holds; give --format (${TEXT_FORMATS.join(', ')})`,
  );
}

/** By name where it has one, so that rules are placed in their file. */
function ownFile({ name, text, directory }: Input, format: Format): NamedPolicy {
  const source = directory
    ? { file: absolute(basename(name), directory) }
    : { [(FORMATS[format].text as TextForm).field]: text };
  return { policy: { format, ...source }, directory: currentDirectory() ?? '.' };
}

function described({ name, directory = currentDirectory() ?? '.' }: Input, data: unknown): NamedPolicy {
  try {
    const policy = checked(policySchema, data, 'policy');
    const anchor = (single: SinglePolicy): SinglePolicy => findFormat(single).anchor(single, directory);
    return { policy: 'format' in policy ? anchor(policy) : policy.map(anchor), directory };
  } catch (error) {
    throw error instanceof RequestError ? new UsageError(`${name}: ${error.message}`) : error;
  }
}
