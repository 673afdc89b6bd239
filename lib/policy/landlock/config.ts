import * as v from 'valibot';
import { closedObject, type Key, oneOf } from '../../support/issues.js';
import { type Document, validate } from '../document.js';
import { PolicyError } from '../errors.js';
import { type Family, FS, NET, rightsOf, SCOPE, TABLES } from './rights.js';
import { expandVariables } from './variables.js';

/** landlockconfig expands its groups as of this ABI at most. */
const LATEST_GROUP_ABI = 9;

/** A list of rights as written. */
export interface Entry {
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
  readonly entries: readonly Entry[];
  readonly paths: readonly { readonly entry: Entry; readonly path: string; readonly at: readonly Key[] }[];
  readonly ports: readonly { readonly entry: Entry; readonly port: number; readonly at: readonly Key[] }[];
}

const JSON_KEYS = {
  fs: 'handledAccessFs',
  net: 'handledAccessNet',
  scope: 'scoped',
  paths: 'pathBeneath',
  ports: 'netPort',
  access: 'allowedAccess',
};
type Keys = typeof JSON_KEYS;

const TOML_KEYS: Keys = {
  fs: 'handled_access_fs',
  net: 'handled_access_net',
  scope: 'scoped',
  paths: 'path_beneath',
  ports: 'net_port',
  access: 'allowed_access',
};

type Table = Readonly<Record<string, unknown>>;

function schemaFor(keys: Keys): v.GenericSchema<unknown, Table> {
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

const schemas = new Map<Keys, v.GenericSchema<unknown, Table>>();

/** @throws PolicyError */
export function readConfig(document: Document, syntax: 'json' | 'toml'): Config {
  const keys = syntax === 'json' ? JSON_KEYS : TOML_KEYS;
  const schema = schemas.get(keys) ?? schemaFor(keys);
  schemas.set(keys, schema);
  const data = validate(schema, document);
  const tables = (key: string): readonly Table[] => (data[key] as Table[] | undefined) ?? [];

  const entries: Entry[] = [];
  const addEntry = (family: Family, names: unknown, at: Key[]): Entry => {
    const entry = entryOf(family, names as string[], at, data.abi as number | undefined, document);
    entries.push(entry);
    return entry;
  };
  tables('ruleset').forEach((table, index) => {
    for (const family of ['fs', 'net', 'scope'] as const) {
      if (table[keys[family]]) addEntry(family, table[keys[family]], ['ruleset', index, keys[family]]);
    }
  });
  const expand = expandVariables(tables('variable') as { name: string; literal?: string[] }[], document);
  const paths = tables(keys.paths).flatMap((table, index) => {
    const entry = addEntry('fs', table[keys.access], [keys.paths, index, keys.access]);
    return (table.parent as string[]).flatMap((parent, position) => {
      const at = [keys.paths, index, 'parent', position];
      return expand(parent, at).map((path) => ({ entry, path, at }));
    });
  });
  const ports = tables(keys.ports).flatMap((table, index) => {
    const entry = addEntry('net', table[keys.access], [keys.ports, index, keys.access]);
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

function entryOf(
  family: Family,
  names: string[],
  at: Key[],
  abi: number | undefined,
  document: Document,
): Entry {
  let named = 0;
  let grouped = 0;
  for (const name of names) {
    named |= TABLES[family][name] ?? 0;
    if (!name.startsWith('abi.')) continue;
    if (abi === undefined) throw new PolicyError(`${name} needs a top-level abi`, document.place(at));
    const all = rightsOf(Math.min(abi, LATEST_GROUP_ABI))[family];
    if (name === 'abi.all') grouped |= all;
    if (name === 'abi.read_write') grouped |= all & ~FS.execute;
    if (name === 'abi.read_execute') grouped |= all & (FS.execute | FS.read_file | FS.read_dir | FS.refer);
  }
  return { family, names: [...new Set(names)], rights: named | grouped, named, at };
}
