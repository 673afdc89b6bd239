import {
  findNodeAtLocation,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
  visit,
} from 'jsonc-parser';
import * as v from 'valibot';
import { fieldName, type Key, locateProblem } from '../support/issues.js';
import { toml } from '../support/libraries.js';
import { PolicyError } from './errors.js';
import type { Rule } from './policy.js';
import { positionsIn, type Source } from './source.js';

const MAX_NESTING = 64;

type DocumentPlace = Omit<Rule, 'text'>;

/** A JSON or TOML policy: its data, and where each part of it was written. */
export interface Document {
  readonly data: unknown;
  place(path: readonly Key[]): DocumentPlace;
}

/** `written` is false for text that was made from an object, whose lines mean nothing to its author. */
export function parseJson(source: Source, written = true, reviver?: (text: string) => string): Document {
  const position = positionsIn(source.text);
  const fail = (reason: string, offset: number): PolicyError =>
    new PolicyError(reason, { file: source.file, ...position(offset) });
  if (written) checkJson(source.text, fail);
  let tree: Node | undefined;
  return {
    data: JSON.parse(reviver ? reviver(source.text) : source.text),
    place(path) {
      if (!written) return placed(source, path);
      tree ??= parseTree(source.text) as Node;
      // A missing key has no place of its own, so its nearest ancestor stands in.
      let node = tree;
      for (const key of path) node = findNodeAtLocation(node, [key]) ?? node;
      return placed(
        source,
        path,
        position(node.parent?.type === 'property' ? node.parent.offset : node.offset),
      );
    },
  };
}

/** JSON.parse names no line, and silently keeps the last of two equal keys. */
function checkJson(text: string, fail: (reason: string, offset: number) => PolicyError): void {
  const open: Set<string>[] = [];
  const enter = (offset: number): void => {
    if (open.push(new Set()) > MAX_NESTING)
      throw fail(`nested past the limit of ${MAX_NESTING} levels`, offset);
  };
  const leave = (): void => void open.pop();
  let comma: number | undefined;
  visit(
    text,
    {
      onObjectBegin: enter,
      onArrayBegin: enter,
      onObjectEnd: leave,
      onArrayEnd: leave,
      onObjectProperty(key, offset) {
        if (open.at(-1)?.has(key)) throw fail(`the key ${JSON.stringify(key)} stands twice`, offset);
        open.at(-1)?.add(key);
      },
      onSeparator(separator, offset) {
        comma = separator === ',' ? offset : undefined;
      },
      onError(code: ParseError['error'], offset) {
        if (comma !== undefined && /^,\s*[\]}]$/.test(text.slice(comma, offset + 1)))
          throw fail('not valid JSON: a trailing comma is not allowed', comma);
        const stranger = describeStranger(text.slice(offset, offset + 2));
        if (stranger) throw fail(`not valid JSON: ${stranger}`, offset);
        const words = printParseErrorCode(code).replace(/\B[A-Z]/g, ' $&');
        throw fail(`not valid JSON: ${words.toLowerCase()}`, offset);
      },
    },
    { disallowComments: true },
  );
}

/** What editors, web pages and other languages leave where a parser stops. */
function describeStranger(rest: string): string | undefined {
  if (/^[\u201c\u201d\u2018\u2019]/.test(rest)) return 'this is a curly quote; write a straight " instead';
  if (/^[\u00a0\u2007\u202f]/.test(rest)) return 'this is a no-break space; write an ordinary space instead';
  if (/^\/[/*]/.test(rest)) return 'comments that start with a slash are not allowed';
  return undefined;
}

export function parseToml(source: Source): Document {
  const position = positionsIn(source.text);
  let tables: Map<string, number[]> | undefined;
  return {
    data: tomlData(source),
    // The parser keeps no positions, so a rule is placed at the header of its table.
    place(path) {
      tables ??= tableOffsets(source.text);
      const offset = tables.get(String(path[0]))?.[Number(path[1] ?? 0)] ?? 0;
      return placed(source, path, position(offset));
    },
  };
}

function tomlData({ text, file }: Source): unknown {
  try {
    return toml().parse(text, { maxDepth: MAX_NESTING });
  } catch (error) {
    if (!(error instanceof toml().TomlError)) throw error;
    const [reason = ''] = error.message.split('\n');
    const { line, column } = error;
    const stranger = describeStranger(text.split(/\r?\n/)[line - 1]?.slice(column - 1) ?? '');
    throw new PolicyError(stranger ? `not valid TOML: ${stranger}` : reason, { file, line, column });
  }
}

function tableOffsets(text: string): Map<string, number[]> {
  const tables = new Map<string, number[]>();
  for (const match of text.matchAll(/^([ \t]*)(?:\[\[[ \t]*(\w+)[ \t]*\]\]|(\w+)[ \t]*=)/gm)) {
    const name = (match[2] ?? match[3]) as string;
    const offsets = tables.get(name) ?? [];
    offsets.push(match.index + (match[1] as string).length);
    tables.set(name, offsets);
  }
  return tables;
}

function placed({ file }: Source, path: readonly Key[], position?: DocumentPlace): DocumentPlace {
  const pointer = path.map((key) => `/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
  return { ...(file === undefined ? undefined : { file }), ...position, pointer };
}

/** @throws PolicyError at the first place where the document breaks the schema. */
export function validate<Schema extends v.GenericSchema>(
  schema: Schema,
  document: Document,
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, document.data, { abortEarly: true });
  if (result.success) return result.output;
  const { path, message } = locateProblem(result.issues[0]);
  throw new PolicyError(path.length ? `${fieldName(path)}: ${message}` : message, document.place(path));
}
