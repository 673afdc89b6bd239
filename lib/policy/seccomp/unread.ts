/** Where the profile is, and the fields that name or describe a container without confining it. */
const IGNORED = new Set(['ociVersion', 'hostname', 'domainname', 'linux.seccomp']);

/** These are too broad to tell a reviewer anything, so their fields are named instead. */
const SPLIT = new Set(['process', 'linux', 'root']);

/** They decide who answers for SCMP_ACT_NOTIFY. */
const LISTENER_KEYS = ['listenerPath', 'listenerMetadata'];

type Json = Readonly<Record<string, unknown>>;

/** The parts of a checked document that the model does not read, as canonical JSON by the field's name. */
export function listUnread(document: unknown, isConfig: boolean): Record<string, string> {
  const profile = (isConfig ? ((document as Json).linux as Json).seccomp : document) as Json;
  const fields = [
    ...(isConfig ? listFields(document as Json, '') : []),
    ...LISTENER_KEYS.map((key) => [key, profile[key] || undefined] as const),
  ];
  return Object.fromEntries(
    fields.flatMap(([name, value]) => (value == null ? [] : [[name, JSON.stringify(value, sortKeys)]])),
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
