import { basename, extname } from 'node:path';
import { policySchema } from '../specimen/schema.js';
import type { PolicyInput, SinglePolicy } from '../specimen/types.js';
import { absolute } from '../support/paths.js';
import { checked, RequestError } from '../support/request-error.js';
import { choice, type Options, type Values } from './arguments.js';
import { UsageError } from './exit.js';
import { type Input, jsonOf, readInput } from './input.js';
import { applySettings, SETTING_OPTIONS } from './policy-settings.js';

export const POLICY_OPTIONS = { format: { type: 'string' }, ...SETTING_OPTIONS } satisfies Options;

const INLINE_FIELDS = { sbpl: 'sbpl_source', landlock: 'config', seccomp: 'profile' } as const;
type TextFormat = keyof typeof INLINE_FIELDS;

const EXTENSIONS: Readonly<Record<string, TextFormat>> = {
  '.sb': 'sbpl',
  '.sbpl': 'sbpl',
  '.toml': 'landlock',
};
const SECCOMP_KEYS = ['defaultAction', 'syscalls', 'ociVersion', 'linux'];
const LANDLOCK_KEYS = ['ruleset', 'pathBeneath', 'netPort', 'variable'];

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
  const format = choice('format', values.format, Object.keys(INLINE_FIELDS) as TextFormat[]);
  if (paths.filter((path) => path === '-').length > 1) {
    throw new UsageError('only one policy can come from standard input');
  }
  const named: NamedPolicy[] = [];
  for (const path of paths) named.push(policyIn(await readInput(path), format));
  const layers = named.flatMap(({ policy }) => policy);
  applySettings(layers, values);
  return named as { [Index in keyof Paths]: NamedPolicy };
}

function policyIn(input: Input, given: TextFormat | undefined): NamedPolicy {
  const format = given ?? formatOfText(input);
  if (format) return ownFile(input, format);
  const data: object = Object(jsonOf(input));
  const has = (key: string): boolean => key in data;
  if (has('policy') || has('probe_plan')) return described(input, (data as { policy: unknown }).policy);
  if (has('format') || Array.isArray(data)) return described(input, data);
  if (SECCOMP_KEYS.some(has)) return ownFile(input, 'seccomp');
  if (LANDLOCK_KEYS.some(has)) return ownFile(input, 'landlock');
  throw unknownFormat(input);
}

/** Undefined for JSON, whose keys tell. */
function formatOfText(input: Input): TextFormat | undefined {
  const extension = extname(input.name).toLowerCase();
  if (extension in EXTENSIONS) return EXTENSIONS[extension];
  if (extension === '.json' || /^\s*(\{|\[\s*\{|$)/.test(input.text)) return undefined;
  if (/^\s*[(;]/.test(input.text)) return 'sbpl';
  if (/^[ \t]*\[\[[ \t]*(ruleset|path_beneath|net_port)\b/m.test(input.text)) return 'landlock';
  throw unknownFormat(input);
}

function unknownFormat({ name }: Input): UsageError {
  const formats = Object.keys(INLINE_FIELDS).join(', ');
  return new UsageError(`cannot tell what kind of policy ${name} holds; give --format (${formats})`);
}

/** By name where it has one, so that rules are placed in their file. */
function ownFile({ name, text, directory }: Input, format: TextFormat): NamedPolicy {
  const source = directory
    ? { file: absolute(basename(name), directory) }
    : { [INLINE_FIELDS[format]]: text };
  return { policy: { format, ...source }, directory: process.cwd() };
}

function described({ name, directory = process.cwd() }: Input, data: unknown): NamedPolicy {
  try {
    const policy = checked(policySchema, data, 'policy');
    for (const layer of [policy].flat()) anchor(layer, directory);
    return { policy, directory };
  } catch (error) {
    throw error instanceof RequestError ? new UsageError(`${name}: ${error.message}`) : error;
  }
}

function anchor(policy: SinglePolicy, directory: string): void {
  if (policy.format === 'command') policy.cwd = absolute(policy.cwd ?? '.', directory);
  else policy.file &&= absolute(policy.file, directory);
  if (policy.format === 'sbpl')
    policy.import_paths &&= policy.import_paths.map((path) => absolute(path, directory));
}
