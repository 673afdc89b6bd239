import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';

export interface Struct {
  size: number;
  alignment: number;
  offsets: Record<string, number>;
}

/** A row of the table of kinds, without its functions. */
export interface KindRow {
  guard: string;
  control: string;
  properties: string[];
}

/** What the ABI header defines, under its own names. */
export interface Header {
  defines: Record<string, number>;
  enums: Record<string, Record<string, number>>;
  structs: Record<string, Struct>;
  kinds: Record<string, KindRow>;
  /** A hash of the definitions, whatever their comments and layout. */
  fingerprint: number;
}

const alignUp = (value: number, alignment: number): number => Math.ceil(value / alignment) * alignment;

export function readHeaders(): string {
  return ['policywitness.h', 'routes.h']
    .map((name) => readFileSync(new URL(`../abi/${name}`, import.meta.url), 'utf8'))
    .join('');
}

export function parseHeader(text: string): Header {
  const code = text.replace(/\/\/.*/g, '');
  const definitions = code.replace(/#define PW_FINGERPRINT .*/, '').replace(/\s+/g, ' ');
  const fingerprint = createHash('sha256').update(definitions).digest().readUInt32BE(0);
  const header: Header = { defines: {}, enums: {}, structs: {}, kinds: parseKinds(code), fingerprint };
  for (const [, name = '', value] of code.matchAll(/#define (PW_\w+) (\w+)/g))
    header.defines[name] = Number(value);
  for (const [, keyword, name = '', body = ''] of code.matchAll(/(enum|struct) (pw_\w+) \{([^}]*)\}/g)) {
    if (keyword === 'enum') header.enums[name] = parseEnum(body);
    else header.structs[name] = parseStruct(body, header);
  }
  header.enums.pw_kind = Object.fromEntries(
    Object.keys(header.kinds).map((name, index) => [`PW_KIND_${name}`, index]),
  );
  return header;
}

function parseKinds(code: string): Record<string, KindRow> {
  const kinds: Record<string, KindRow> = {};
  for (const [, row = ''] of code.matchAll(/^ +ROW\((.*)\)/gm)) {
    const [name = '', , , guard = '', control = '', properties = ''] = row.split(/, */);
    kinds[name] = { guard, control, properties: properties.split(' | ').filter((each) => each !== 'NONE') };
  }
  return kinds;
}

function parseEnum(body: string): Record<string, number> {
  const members: Record<string, number> = {};
  let next = 0;
  for (const [, name = '', value] of body.matchAll(/(PW_\w+)(?: = (\w+))?,/g)) {
    next = value === undefined ? next : Number(value);
    members[name] = next++;
  }
  return members;
}

function parseStruct(body: string, header: Header): Struct {
  const struct: Struct = { size: 0, alignment: 1, offsets: {} };
  for (const [, type = '', name = '', count = '1'] of body.matchAll(/(\w+) (\w+)(?:\[(\w+)\])?;/g)) {
    const bytes = type === 'char' ? 1 : Number(/^u?int(\d+)_t$/.exec(type)?.[1]) / 8;
    const { size, alignment } = header.structs[type] ?? { size: bytes, alignment: bytes };
    if (Number.isNaN(size)) throw new Error(`unknown type ${type}`);
    const offset = alignUp(struct.size, alignment);
    struct.offsets[name] = offset;
    struct.size = offset + size * (header.defines[count] ?? Number(count));
    struct.alignment = Math.max(struct.alignment, alignment);
  }
  return { ...struct, size: alignUp(struct.size, struct.alignment) };
}
