import type { Access, PortAccess, Query } from '../../../specimen/access.js';
import { ATTEMPTS } from '../../../specimen/attempts.js';
import { shorten } from '../../../support/issues.js';
import { suggest } from '../../../support/suggest.js';
import type { EntryType } from '../../disk.js';
import type { Decision, Model } from '../../policy.js';
import { GLOBAL_NAME, PATH, SYSCTL_NAME, TARGET } from '../language/fields.js';
import {
  BIND,
  CREATE,
  EXEC,
  INTERPRET,
  MACH_LOOKUP,
  OPERATIONS,
  type Operation,
  OUTBOUND,
  operation,
  READ_DATA,
  READ_METADATA,
  SIGNAL,
  SYSCTL_READ,
  UNLINK,
  WRITE_DATA,
} from '../language/operations.js';
import type { Host, Place } from './hosts.js';
import type { Judge, Ruling } from './judge.js';
import { subjectOf } from './queries.js';
import { addressSubject, classifyHost, namedSubject, pathSubject, type Subject } from './subject.js';

const LINK = operation('file-link');
const CHANGE_MODE = operation('file-write-mode');

/** A profile's answers on one host. */
export class SbplModel implements Model {
  readonly #judge: Judge;
  readonly #host: Host;

  constructor(judge: Judge, host: Host) {
    this.#judge = judge;
    this.#host = host;
  }

  predict(access: Access): Decision {
    return decisionOf(this.#attempt(access));
  }

  answer({ operation: name, filter }: Query): Decision {
    const asked = OPERATIONS.get(name);
    if (!asked) {
      return {
        outcome: 'unknown',
        cause: `unknown operation ${shorten(name)}${suggest(name, OPERATIONS.keys())}`,
      };
    }
    if (filter.kind !== 'path') {
      const subject = subjectOf(filter);
      return typeof subject === 'string'
        ? { outcome: 'unknown', cause: subject }
        : decisionOf(this.#ask(asked, subject));
    }
    const socket = asked === OUTBOUND || asked === BIND;
    if (socket && String(filter.value).startsWith('@')) return decisionOf(this.#ask(asked, abstractSocket()));
    if (typeof filter.value !== 'string' || !filter.value.startsWith('/')) {
      return { outcome: 'unknown', cause: 'a path filter needs an absolute path' };
    }
    const type = socket ? 'socket' : undefined;
    return decisionOf(this.#reach(asked, this.#host.locate(filter.value, asked !== UNLINK), type));
  }

  #attempt(access: Access): Ruling {
    const host = this.#host;
    switch (access.action) {
      case 'read':
      case 'access':
        return this.#reach(READ_DATA, host.locate(access.path, true));
      case 'list':
        return this.#reach(READ_DATA, host.locate(access.path, true), 'directory');
      case 'write':
      case 'truncate':
        return this.#reach(WRITE_DATA, host.locate(access.path, true));
      case 'chmod':
        return this.#reach(CHANGE_MODE, host.locate(access.path, true));
      case 'chown':
      case 'utimes':
      case 'setxattr':
        return this.#reach(operation(ATTEMPTS[access.action].operation), host.locate(access.path, true));
      case 'ioctl': {
        const device = host.locate(access.path, true);
        return both(this.#reach(operation('file-ioctl'), device), this.#reach(READ_DATA, device));
      }
      case 'mknod':
        return this.#create(host.locate(access.path, false), access.type);
      case 'env':
        return { outcome: 'unknown', cause: 'SBPL says nothing about the environment' };
      case 'create': {
        const place = host.locate(access.path, true);
        return this.#reach(place.type ? WRITE_DATA : CREATE, place, 'file');
      }
      case 'mkdir':
      case 'symlink':
        return this.#create(
          host.locate(access.path, false),
          access.action === 'mkdir' ? 'directory' : 'symlink',
        );
      case 'unlink':
        return this.#reach(UNLINK, host.locate(access.path, false));
      case 'rmdir':
        return this.#reach(UNLINK, host.locate(access.path, false), 'directory');
      case 'rename': {
        const [from, to] = [host.locate(access.path, false), host.locate(access.to, false)];
        const moved = both(this.#reach(UNLINK, from), this.#create(to, from.type));
        return to.type ? both(moved, this.#reach(UNLINK, to)) : moved;
      }
      case 'link':
        return this.#link(host.locate(access.path, false), host.locate(access.to, false));
      case 'exec':
        return host
          .interpreters(access)
          .map((place) => this.#reach(INTERPRET, place, 'file'))
          .reduce(both, this.#reach(EXEC, host.locate(access.path, true), 'file'));
      case 'connect':
      case 'bind':
        return this.#port(access);
      case 'connectUnix':
        return access.path.startsWith('@')
          ? this.#ask(OUTBOUND, abstractSocket())
          : this.#reach(OUTBOUND, host.locate(access.path, true), 'socket');
      case 'signal':
        return this.#ask(SIGNAL, namedSubject(TARGET, access.pid === 1 ? 'initproc' : 'others'));
      case 'sysctl':
        return this.#ask(SYSCTL_READ, namedSubject(SYSCTL_NAME, access.name));
      case 'machLookup':
        return this.#ask(MACH_LOOKUP, namedSubject(GLOBAL_NAME, access.name));
      case 'syscall':
        return { outcome: 'unknown', cause: 'SBPL says nothing about the system calls of Linux' };
    }
  }

  #port({ action, host, port, protocol }: PortAccess): Ruling {
    const side = action === 'bind' ? 'local' : 'remote';
    return this.#ask(
      action === 'bind' ? BIND : OUTBOUND,
      addressSubject({ side, protocol, port, ...classifyHost(host) }),
    );
  }

  #create(place: Place, type: EntryType | undefined): Ruling {
    return this.#reach(CREATE, { ...place, type });
  }

  #link(from: Place, to: Place): Ruling {
    const ruling = both(this.#create(to, from.type), this.#reach(LINK, from));
    const gained = [READ_DATA, WRITE_DATA].find(
      (each) =>
        this.#onPath(each, from.path, from.type).outcome !== 'allow' &&
        this.#onPath(each, to.path, from.type).outcome !== 'deny',
    );
    if (!gained) return ruling;
    return both(ruling, {
      outcome: 'unknown',
      cause: `a Mac may refuse a hard link that would gain ${gained.name}`,
    });
  }

  /** The operation on the object itself, and the reading of each link on the way to it. */
  #reach(asked: Operation, { path, type, links }: Place, presumed?: EntryType): Ruling {
    let ruling = this.#onPath(asked, path, type ?? presumed);
    for (const link of links) {
      if (ruling.outcome === 'deny') break;
      ruling = both(ruling, this.#onPath(READ_METADATA, link, 'symlink'));
    }
    return ruling;
  }

  #onPath(asked: Operation, path: string, type: EntryType | undefined): Ruling {
    const ruling = this.#asSpelt(asked, path, type);
    for (const other of this.#judge.respell(path)) {
      if (ruling.outcome === 'unknown' || this.#asSpelt(asked, other, type).outcome === ruling.outcome)
        continue;
      return {
        outcome: 'unknown',
        cause: `a rule spells the accents of ${path} in another Unicode form (NFC or NFD), which is the same file on a Mac`,
      };
    }
    return ruling;
  }

  #asSpelt(asked: Operation, path: string, type: EntryType | undefined): Ruling {
    const spellings = this.#host.spellings(path);
    const onMac = this.#ask(asked, pathSubject(spellings, true, type));
    if (!this.#host.caseSensitive) return onMac;
    const here = this.#ask(asked, pathSubject(spellings, false, type));
    if (here.outcome === onMac.outcome) return here;
    return {
      outcome: 'unknown',
      cause: `a rule matches ${path} only if case is ignored, as it is on a Mac but not here`,
    };
  }

  #ask(asked: Operation, subject: Subject): Ruling {
    return this.#judge.decide(asked, subject.ofWorker(this.#host.worker));
  }
}

/** A Unix socket that has no path. */
export function abstractSocket(): Subject {
  return namedSubject(PATH, undefined);
}

/** An attempt needs both. Where both allow, the first is the one to name. */
function both(first: Ruling, second: Ruling): Ruling {
  if (first.outcome === 'deny' || second.outcome === 'allow') return first;
  return second.outcome === 'deny' || first.outcome === 'allow' ? second : first;
}

function decisionOf(ruling: Ruling): Decision {
  return ruling.outcome === 'unknown'
    ? { outcome: 'unknown', cause: ruling.cause }
    : { outcome: ruling.outcome, rule: ruling.rule };
}
