// The pieces from which the schemas of specimens, policies and options are made.
import * as v from 'valibot';
import { LEADING_TILDE } from './paths.js';

const MAX_NAME = 4096;
/** Node's timers fire at once for any longer delay. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;

// biome-ignore lint/suspicious/noControlCharactersInRegex: the system would cut the string short there.
const withoutNul = v.regex<string, string>(/^[^\u0000]*$/, 'holds a NUL byte');

export const text = v.pipe(v.string(), withoutNul);
export const name = v.pipe(
  v.string(),
  v.maxLength(MAX_NAME, `is past the limit of ${MAX_NAME} characters`),
  withoutNul,
);
export const path = v.pipe(name, v.nonEmpty('is empty'), v.regex(/^[^~]/, LEADING_TILDE));

/** A policy's document, as data or as text. */
export const document = v.union(
  [v.string(), v.custom<object>((input) => typeof input === 'object' && input !== null)],
  'must be an object or text',
);

/** A field that may be left out. Many programs that write JSON put `null` there. */
export function optional<Value>(
  schema: v.GenericSchema<Value>,
): v.OptionalSchema<v.GenericSchema<Value | undefined>, undefined> {
  const nullable = v.pipe(
    v.nullable(schema),
    v.transform((value) => value ?? undefined),
  );
  return v.optional(nullable as v.GenericSchema<Value | undefined>);
}

export function integer(least: number, most: number): v.GenericSchema<number> {
  const message = `must be an integer from ${least} to ${most}`;
  return v.pipe(v.number(message), v.integer(message), v.minValue(least, message), v.maxValue(most, message));
}

/** The length is checked before the items are, so that a huge list is refused at once. */
export function list<Item>(
  item: v.GenericSchema<Item>,
  most: number,
  unit: string,
): v.GenericSchema<readonly Item[]> {
  const message = `is past the limit of ${most} ${unit}`;
  const items = v.pipe(v.array(item), v.maxLength(most, message));
  const tooLong = v.never(message);
  return v.lazy((input) => (Array.isArray(input) && input.length > most ? tooLong : items));
}

/** Unlike valibot's record, this keeps names such as `constructor`. */
export function table<Value>(
  value: v.GenericSchema<Value>,
  most: number,
  unit: string,
): v.GenericSchema<Readonly<Record<string, Value>>> {
  const tooMany = v.never(`is past the limit of ${most} ${unit}`);
  const badName = v.never('has a name that is empty, or holds = or a NUL byte');
  const plain = v.record(v.string(), value);
  return v.lazy((input) => {
    if (Array.isArray(input)) return v.never('expected an object, received an array');
    const names = typeof input === 'object' && input !== null ? Object.keys(input) : [];
    if (names.length > most) return tooMany;
    if (names.some((key) => key === '' || key.includes('=') || key.includes('\0'))) return badName;
    if (!names.includes('constructor') && !names.includes('prototype')) return plain;
    return v.object(Object.fromEntries(names.map((key) => [key, value]))) as unknown as typeof plain;
  });
}
