import type { Query } from '../../../specimen/access.js';
import { shorten } from '../../../support/issues.js';
import { net } from '../../../support/libraries.js';
import { suggest } from '../../../support/suggest.js';
import { Constant, MAX_PORT, systemCallName, TARGETS } from '../language/constants.js';
import { ADDRESS, FIELDS, type Field, field, TARGET, VNODE_TYPE } from '../language/fields.js';
import { addressSubject, classifyHost, namedSubject, Subject } from './subject.js';

const SYSCALL_NUMBER = field('syscall-number');

/** A query's kind is the name of a filter, with underscores. */
const KINDS: ReadonlyMap<string, Field> = new Map([
  ...[...FIELDS.values()]
    .filter((each) => each !== ADDRESS && each !== VNODE_TYPE)
    .map((each) => [each.name.replaceAll('-', '_'), each] as const),
  ['iokit_user_client_class', field('iokit-registry-entry-class')],
]);

/** What a query's filter says, or why it cannot be read. Paths are the model's own business. */
export function readSubject({ kind, value, protocol }: Query['filter']): Subject | string {
  if (kind === 'none') return new Subject();
  const on = KINDS.get(kind);
  if (!on && kind !== 'local_ip' && kind !== 'remote_ip') {
    return `unknown filter kind ${shorten(kind)}${suggest(kind, ['none', 'local_ip', 'remote_ip', ...KINDS.keys()])}`;
  }
  if (value === undefined) return `the filter kind ${kind} needs a value`;
  const text = String(value);
  if (!on) return endpoint(kind === 'local_ip' ? 'local' : 'remote', text, protocol);
  if (on.takes === 'text') return namedSubject(on, text);
  if (on === TARGET && !TARGETS.includes(text)) return `a target is one of ${TARGETS.join(', ')}`;
  if (!/^(\d+|0x[\da-f]+)$/i.test(text)) return namedSubject(on, text, new Constant(text).number);
  return namedSubject(on, on === SYSCALL_NUMBER ? systemCallName(Number(text)) : undefined, Number(text));
}

function endpoint(
  side: 'local' | 'remote',
  text: string,
  protocol: Query['filter']['protocol'],
): Subject | string {
  const [, host = '', port = ''] = /^\[?(.*?)\]?:(\d{1,5}|\*)$/.exec(text) ?? [];
  if ((!net().isIP(host) && host !== 'localhost' && host !== '*') || Number(port) > MAX_PORT) {
    return `${JSON.stringify(shorten(text))} is not an IP address and a port, such as 127.0.0.1:80`;
  }
  return addressSubject({
    side,
    protocol,
    ...classifyHost(host),
    port: port === '*' ? undefined : Number(port),
  });
}
