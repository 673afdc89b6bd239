import type { Access, PortAccess, Query } from '../../../specimen/access.js';
import { ATTEMPTS } from '../../../specimen/attempts.js';
import { shorten } from '../../../support/issues.js';
import { suggest } from '../../../support/suggest.js';
import type { EntryType } from '../../disk.js';
import type { Decision, Model } from '../../policy.js';
import { field, GLOBAL_NAME, PATH, SYSCTL_NAME, TARGET } from '../language/fields.js';
import {
  BIND,
  CREATE,
  EXEC,
  INTERPRET,
  IOCTL,
  MACH_LOOKUP,
  MKNOD,
  OPERATIONS,
  type Operation,
  OUTBOUND,
  operation,
  READ_DATA,
  SIGNAL,
  SYSCTL_READ,
  UNLINK,
  WRITE_DATA,
} from '../language/operations.js';
import { both, decide, withCause } from './decisions.js';
import type { ResolvedPath, SbplHost } from './hosts.js';
import type { Judge } from './judge.js';
import { PathModel } from './path-model.js';
import { readSubject } from './queries.js';
import { addressSubject, classifyHost, namedSubject, type Subject } from './subject.js';

const LINK = operation('file-link');
const CHANGE_MODE = operation('file-write-mode');
const IOCTL_COMMAND = field('ioctl-command');

/** A profile's answers on one host. */
export class SbplModel implements Model {
  readonly #judge: Judge;
  readonly #host: SbplHost;
  readonly #paths: PathModel;

  constructor(judge: Judge, host: SbplHost) {
    this.#judge = judge;
    this.#host = host;
    this.#paths = new PathModel(judge, host);
  }

  answer({ operation: name, filter, respelt }: Query): Decision {
    const asked = OPERATIONS.get(name);
    if (!asked) {
      return {
        outcome: 'unknown',
        cause: `unknown operation ${shorten(name)}${suggest(name, OPERATIONS.keys())}`,
      };
    }
    if (filter.kind !== 'path') {
      const subject = readSubject(filter);
      return typeof subject === 'string' ? { outcome: 'unknown', cause: subject } : this.#ask(asked, subject);
    }
    const socket = asked === OUTBOUND || asked === BIND;
    if (socket && String(filter.value).startsWith('@')) return this.#ask(asked, abstractSocket());
    if (typeof filter.value !== 'string' || !filter.value.startsWith('/')) {
      return { outcome: 'unknown', cause: 'a path filter needs an absolute path' };
    }
    const type = socket ? 'socket' : undefined;
    return this.#paths.reach(asked, this.#host.locate(filter.value, asked !== UNLINK, respelt), type);
  }

  predict(access: Access): Decision {
    const locate = (path: string, follow: boolean): ResolvedPath =>
      this.#host.locate(path, follow, access.respelt);
    switch (access.action) {
      case 'read':
      case 'access':
        return this.#paths.reach(READ_DATA, locate(access.path, true));
      case 'list':
        return this.#paths.reach(READ_DATA, locate(access.path, true), 'directory');
      case 'write':
      case 'truncate':
        return this.#paths.reach(WRITE_DATA, locate(access.path, true));
      case 'chmod':
      case 'chown':
      case 'utimes':
      case 'setxattr':
        return this.#paths.reach(operation(ATTEMPTS[access.action].operation), locate(access.path, true));
      case 'ioctl':
        return this.#ioctl(locate(access.path, true));
      case 'mknod': {
        const node = { ...locate(access.path, false), type: access.type };
        const created = this.#paths.reach(CREATE, node);
        const isDevice = access.type === 'character' || access.type === 'block';
        return isDevice ? both(created, this.#paths.reach(MKNOD, node)) : created;
      }
      case 'env':
        return { outcome: 'unknown', cause: 'SBPL says nothing about the environment' };
      case 'create': {
        const place = locate(access.path, true);
        return this.#paths.reach(place.type ? WRITE_DATA : CREATE, place, 'file');
      }
      case 'mkdir':
      case 'symlink':
        return this.#create(locate(access.path, false), access.action === 'mkdir' ? 'directory' : 'symlink');
      case 'unlink':
        return this.#paths.reach(UNLINK, locate(access.path, false));
      case 'rmdir':
        return this.#paths.reach(UNLINK, locate(access.path, false), 'directory');
      case 'rename': {
        const [from, to] = [locate(access.path, false), locate(access.to, false)];
        const moved = both(this.#paths.reach(UNLINK, from), this.#create(to, from.type));
        return to.type ? both(moved, this.#paths.reach(UNLINK, to)) : moved;
      }
      case 'link':
        return this.#link(locate(access.path, false), locate(access.to, false));
      case 'exec':
        return this.#host
          .interpreters(access)
          .map((place) => this.#paths.reach(INTERPRET, place, 'file'))
          .reduce(both, this.#paths.reach(EXEC, locate(access.path, true), 'file'));
      case 'connect':
      case 'bind':
        return this.#port(access);
      case 'connectUnix':
        return access.path.startsWith('@')
          ? this.#ask(OUTBOUND, abstractSocket())
          : this.#paths.reach(OUTBOUND, locate(access.path, true), 'socket');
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

  #port({ action, host, port, protocol }: PortAccess): Decision {
    const side = action === 'bind' ? 'local' : 'remote';
    return this.#ask(
      action === 'bind' ? BIND : OUTBOUND,
      addressSubject({ side, protocol, port, ...classifyHost(host) }),
    );
  }

  #create(place: ResolvedPath, type: EntryType | undefined): Decision {
    return this.#paths.reach(CREATE, { ...place, type });
  }

  /** Seatbelt refuses a hard link whose new name would have rights that the old one lacks. */
  #link(from: ResolvedPath, to: ResolvedPath): Decision {
    const gains = [READ_DATA, WRITE_DATA, CHANGE_MODE, CREATE].flatMap((right): Decision[] => {
      const before = this.#paths.decide(right, from.path, from.type);
      const after = this.#paths.decide(right, to.path, from.type);
      if (before.outcome === 'allow' || after.outcome === 'deny') return [];
      // Whether gaining only the right to create counts depends on the release.
      return before.outcome === 'deny' && after.outcome === 'allow' && right !== CREATE
        ? [withCause(before, `a hard link may not gain ${right.name}`)]
        : [{ outcome: 'unknown', cause: `a Mac may refuse a hard link that would gain ${right.name}` }];
    });
    return [this.#paths.reach(LINK, from), ...gains].reduce(both, this.#create(to, from.type));
  }

  /** The probe sends a request that no filter names, but a denial must hold for every request. */
  #ioctl(device: ResolvedPath): Decision {
    const general = this.#paths.reach(IOCTL, device);
    const probed = this.#paths.reach(IOCTL, device, undefined, IOCTL_COMMAND);
    return both(probed.outcome === 'allow' ? probed : general, this.#paths.reach(READ_DATA, device));
  }

  #ask(asked: Operation, subject: Subject): Decision {
    const decision = decide(this.#judge, asked, subject.ofWorker(this.#host.worker));
    const { address } = subject;
    if (!address?.mapped) return decision;
    const asLocalhost = this.#ask(asked, addressSubject({ ...address, localhost: true, mapped: false }));
    return asLocalhost.outcome === decision.outcome
      ? decision
      : withCause(decision, 'localhost does not match the IPv4-mapped IPv6 address ::ffff:127.0.0.1');
  }
}

/** A Unix socket that has no path. */
export function abstractSocket(): Subject {
  return namedSubject(PATH, undefined);
}
