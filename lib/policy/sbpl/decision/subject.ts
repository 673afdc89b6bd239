import type { Protocol } from '../../../specimen/access.js';
import { net } from '../../../support/libraries.js';
import type { EntryType } from '../../disk.js';
import { ADDRESS, type Field, PATH } from '../language/fields.js';
import { fold } from '../paths.js';

/** Whatever is undefined is not known. */
export interface Address {
  readonly side: 'local' | 'remote';
  readonly protocol: Protocol | undefined;
  readonly family: 4 | 6 | undefined;
  /** Whether a Mac counts the host as `localhost`. */
  readonly localhost: boolean | undefined;
  readonly port: number | undefined;
  /** It is 127.0.0.1 written as an IPv6 address, which looks like `localhost` and is not. */
  readonly mapped?: boolean;
}

/** What is known about the object of an operation. */
export class Subject {
  /** Its spellings; a filter matches if it matches one. They have been folded if `folded` is set. */
  texts: readonly string[] = [];
  /** `texts` as the index holds them. */
  keys: readonly string[] = this.texts;
  folded = false;
  /**
   * The texts end with a separator, and stand for everything beneath any child that no filter names.
   * This is how the lowering judges a whole directory at once.
   */
  open = false;
  type: EntryType | undefined = undefined;
  number: number | undefined = undefined;
  address: Address | undefined = undefined;
  /** A field for which the access has a value that no filter names. */
  unnamed: Field | undefined = undefined;
  /** The process is a worker, which holds no sandbox extension. */
  worker = false;

  /** Without a field, nothing is known. */
  constructor(readonly field?: Field) {}

  ofWorker(worker = true): this {
    this.worker = worker;
    return this;
  }

  beneath(open = true): this {
    this.open = open;
    return this;
  }
}

export function pathSubject(spellings: readonly string[], folded: boolean, type?: EntryType): Subject {
  const subject = new Subject(PATH);
  subject.keys = spellings.length === 1 ? [fold(spellings[0] as string)] : spellings.map(fold);
  subject.texts = folded ? subject.keys : spellings;
  subject.folded = folded;
  subject.type = type;
  return subject;
}

export function namedSubject(field: Field, name: string | undefined, number?: number): Subject {
  const subject = new Subject(field);
  if (name !== undefined) subject.keys = subject.texts = [name];
  subject.number = number;
  return subject;
}

export function addressSubject(address: Address): Subject {
  const subject = new Subject(ADDRESS);
  subject.address = address;
  return subject;
}

/** `host` is an IP literal, `localhost` or `*`. */
export function classifyHost(host: string): Pick<Address, 'family' | 'localhost' | 'mapped'> {
  if (host === 'localhost' || host === '*')
    return { family: undefined, localhost: host === '*' ? undefined : true };
  if (host.includes(':') && net().isIPv6(host)) {
    const { address } = new (net().SocketAddress)({ address: host, family: 'ipv6' });
    return {
      family: 6,
      localhost: address === '::1' || address === '::',
      mapped: address === '::ffff:127.0.0.1',
    };
  }
  if (host === '127.0.0.1' || host === '0.0.0.0') return { family: 4, localhost: true };
  // The rest of 127/8 is a Mac's own only where somebody has added it as an alias.
  return { family: 4, localhost: host.startsWith('127.') ? undefined : false };
}
