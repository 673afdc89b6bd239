/** Where the profile is, and the fields that name or describe a container without confining it. */
const IGNORED = new Set(['ociVersion', 'hostname', 'domainname', 'linux.seccomp']);

/** These are too broad to tell a reviewer anything, so their fields are named instead. */
const SPLIT = new Set(['process', 'linux', 'root']);

type Json = Readonly<Record<string, unknown>>;

/** The parts of an OCI configuration that the model does not read, as canonical JSON by the field's name. */
export function listUnread(config: unknown): Record<string, string> {
  const fields = isObject(config) ? listFields(config, '') : [];
  return Object.fromEntries(
    fields.flatMap(([name, value]) => (value === null ? [] : [[name, JSON.stringify(value, sortKeys)]])),
  );
}

function listFields(object: Json, prefix: string): (readonly [string, unknown])[] {
  return Object.entries(object).flatMap(([key, value]) => {
    const name = prefix + key;
    if (IGNORED.has(name)) return [];
    return SPLIT.has(name) && isObject(value) ? listFields(value, `${name}.`) : [[name, value] as const];
  });
}

function sortKeys(_key: string, value: unknown): unknown {
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)));
}

function isObject(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
