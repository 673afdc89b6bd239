import * as v from 'valibot';
import { closedObject, type Key, oneOf } from '../../support/issues.js';
import { type Document, validate } from '../document.js';
import { PolicyError } from '../errors.js';
import { type Family, FS, getAbiRights, NET, SCOPE, TABLES } from './rights.js';
import { expandVariables } from './variables.js';

/** landlockconfig expands its groups as of this ABI at most. */
const LATEST_GROUP_ABI = 9;

/** A list of rights as written. */
export interface RightsList {
  readonly family: Family;
  readonly names: readonly string[];
  readonly rights: number;
  /** The rights that were named one by one, not through a group. */
  readonly named: number;
  readonly at: readonly Key[];
}

/** A landlockconfig document, with its groups and variables expanded. */
export interface Config {
  readonly document: Document;
  /** Every list of rights: the declared ones first, then those of the rules. All of them are handled. */
  readonly entries: readonly RightsList[];
  readonly paths: readonly {
    readonly entry: RightsList;
    readonly path: string;
    readonly at: readonly Key[];
  }[];
  readonly ports: readonly {
    readonly entry: RightsList;
    readonly port: number;
    readonly at: readonly Key[];
  }[];
}

const JSON_KEYS = {
  fs: 'handledAccessFs',
  net: 'handledAccessNet',
  scope: 'scoped',
  paths: 'pathBeneath',
  ports: 'netPort',
  access: 'allowedAccess',
};
type KeySpellings = typeof JSON_KEYS;

const TOML_KEYS: KeySpellings = {
  fs: 'handled_access_fs',
  net: 'handled_access_net',
  scope: 'scoped',
  paths: 'path_beneath',
  ports: 'net_port',
  access: 'allowed_access',
};

type ConfigTable = Readonly<Record<string, unknown>>;

function schemaFor(keys: KeySpellings): v.GenericSchema<unknown, ConfigTable> {
  const some = (item: v.GenericSchema): v.GenericSchema =>
    v.pipe(v.array(item), v.nonEmpty('must not be empty'));
  const fs = some(oneOf([...Object.keys(FS), 'abi.all', 'abi.read_execute', 'abi.read_write']));
  const net = some(oneOf([...Object.keys(NET), 'abi.all']));
  const scope = some(oneOf([...Object.keys(SCOPE), 'abi.all']));
  const text = v.pipe(v.string(), v.excludes('\0', 'holds a NUL byte'));
  const port = v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(65_535, 'a port is at most 65535'));
  const name = v.pipe(v.string(), v.regex(/^[A-Za-z]\w*$/, 'must be a letter, then letters, digits or _'));
  const ruleset = closedObject({
    [keys.fs]: v.optional(fs),
    [keys.net]: v.optional(net),
    [keys.scope]: v.optional(scope),
  });
  return closedObject({
    abi: v.optional(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(2 ** 31 - 1))),
    variable: v.optional(some(closedObject({ name, literal: v.optional(some(text)) }))),
    ruleset: v.optional(some(v.pipe(ruleset, v.minEntries(1, 'must not be empty')))),
    [keys.paths]: v.optional(some(closedObject({ [keys.access]: fs, parent: some(text) }))),
    [keys.ports]: v.optional(some(closedObject({ [keys.access]: net, port: some(port) }))),
  });
}

const schemas = new Map<KeySpellings, v.GenericSchema<unknown, ConfigTable>>();

/** @throws PolicyError */
export function readConfig(document: Document, syntax: 'json' | 'toml'): Config {
  const keys = syntax === 'json' ? JSON_KEYS : TOML_KEYS;
  const schema = schemas.get(keys) ?? schemaFor(keys);
  schemas.set(keys, schema);
  let data: ConfigTable;
  try {
    data = validate(schema, document);
  } catch (error) {
    refuseOtherSpelling(document, syntax);
    throw error;
  }
  const tables = (key: string): readonly ConfigTable[] => (data[key] as ConfigTable[] | undefined) ?? [];

  const entries: RightsList[] = [];
  const addRights = (family: Family, names: unknown, at: Key[]): RightsList => {
    const entry = readRights(family, names as string[], at, data.abi as number | undefined, document);
    entries.push(entry);
    return entry;
  };
  tables('ruleset').forEach((table, index) => {
    for (const family of ['fs', 'net', 'scope'] as const) {
      if (table[keys[family]]) addRights(family, table[keys[family]], ['ruleset', index, keys[family]]);
    }
  });
  const expand = expandVariables(tables('variable') as { name: string; literal?: string[] }[], document);
  const paths = tables(keys.paths).flatMap((table, index) => {
    const entry = addRights('fs', table[keys.access], [keys.paths, index, keys.access]);
    return (table.parent as string[]).flatMap((parent, position) => {
      const at = [keys.paths, index, 'parent', position];
      return expand(parent, at).map((path) => ({ entry, path, at }));
    });
  });
  const ports = tables(keys.ports).flatMap((table, index) => {
    const entry = addRights('net', table[keys.access], [keys.ports, index, keys.access]);
    return (table.port as number[]).map((port, position) => ({
      entry,
      port,
      at: [keys.ports, index, 'port', position],
    }));
  });
  if (!entries.some((entry) => entry.rights)) {
    throw new PolicyError(
      'the configuration handles no right, so it would restrict nothing',
      document.place([]),
    );
  }
  return { document, entries, paths, ports };
}

/** JSON spells the keys in camelCase and TOML in snake_case, and people carry one over to the other. */
function refuseOtherSpelling(document: Document, syntax: 'json' | 'toml'): void {
  const [own, other] = syntax === 'json' ? [JSON_KEYS, TOML_KEYS] : [TOML_KEYS, JSON_KEYS];
  const check = (table: unknown, at: Key[]): void => {
    for (const role of Object.keys(own) as (keyof KeySpellings)[]) {
      if (own[role] === other[role] || !Object.hasOwn(Object(table), other[role])) continue;
      const spelling = syntax === 'json' ? "TOML's spelling; JSON" : "JSON's spelling; TOML";
      throw new PolicyError(
        `the key ${other[role]} is ${spelling} writes ${own[role]}`,
        document.place([...at, other[role]]),
      );
    }
  };
  check(document.data, []);
  for (const [key, tables] of Object.entries(Object(document.data))) {
    if (Array.isArray(tables)) tables.forEach((table, index) => void check(table, [key, index]));
  }
}

function readRights(
  family: Family,
  names: string[],
  at: Key[],
  abi: number | undefined,
  document: Document,
): RightsList {
  let named = 0;
  let grouped = 0;
  for (const name of names) {
    named |= TABLES[family][name] ?? 0;
    if (!name.startsWith('abi.')) continue;
    if (abi === undefined) throw new PolicyError(`${name} needs a top-level abi`, document.place(at));
    const all = getAbiRights(Math.min(abi, LATEST_GROUP_ABI))[family];
    if (name === 'abi.all') grouped |= all;
    if (name === 'abi.read_write') grouped |= all & ~FS.execute;
    if (name === 'abi.read_execute') grouped |= all & (FS.execute | FS.read_file | FS.read_dir | FS.refer);
  }
  return { family, names: [...new Set(names)], rights: named | grouped, named, at };
}
