import { type ParseArgsConfig, parseArgs } from 'node:util';
import { suggest } from '../support/suggest.js';
import { UsageError } from './exit.js';
import { type CommandName, describeUsage } from './help.js';

export type Options = NonNullable<ParseArgsConfig['options']>;

export type Values<Known extends Options> = ReturnType<
  typeof parseArgs<{ options: Known; strict: true }>
>['values'];

/** A command's options, and exactly one operand for each name. @throws UsageError */
export function parse<const Known extends Options, const Names extends readonly string[]>(
  command: CommandName,
  args: string[],
  options: Known,
  names: Names,
): { values: Values<Known>; operands: { [Index in keyof Names]: string } } {
  try {
    checkNames(args, options);
    const { values, positionals } = parseArgs({ args, options, strict: true, allowPositionals: true });
    if (positionals.length < names.length) throw new Error(`${names[positionals.length]} is missing`);
    if (positionals.length > names.length)
      throw new Error(`unexpected argument ${positionals[names.length]}`);
    return { values, operands: positionals as { [Index in keyof Names]: string } };
  } catch (error) {
    throw new UsageError(`${(error as Error).message}\n${describeUsage(command)}`);
  }
}

/** parseArgs suggests nothing for an unknown option, and silently keeps the last of a repeated one. */
function checkNames(args: string[], options: Options): void {
  const seen = new Set<string>();
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
    if (token.kind !== 'option') continue;
    const { name, rawName } = token;
    if (!Object.hasOwn(options, name)) {
      const known = Object.keys(options).map((each) => `--${each}`);
      throw new Error(`unknown option ${rawName}${suggest(rawName, known)}`);
    }
    if (seen.has(name) && !options[name]?.multiple) throw new Error(`${rawName} is given twice`);
    seen.add(name);
  }
}

/** @throws UsageError */
export function integer(option: string, text: string | undefined, least = 0): number | undefined {
  if (text === undefined) return undefined;
  if (/^-?\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
  const bound = Number.isFinite(least) ? ` from ${least}` : '';
  throw new UsageError(`--${option} takes an integer${bound}, not ${JSON.stringify(text)}`);
}

/** @throws UsageError */
export function choice<const Name extends string>(
  option: string,
  text: string | undefined,
  names: readonly Name[],
): Name | undefined {
  if (text === undefined || names.includes(text as Name)) return text as Name | undefined;
  throw new UsageError(`--${option} takes one of ${names.join(', ')}, not ${JSON.stringify(text)}`);
}
