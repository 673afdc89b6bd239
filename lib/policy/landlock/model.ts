import { constants } from 'node:os';
import { type Access, type ExecAccess, type PortAccess, sysctlPath } from '../../specimen/access.js';
import { parentDirectory } from '../../support/paths.js';
import type { Disk, DiskEntry, EntryType, Location } from '../disk.js';
import type { Decision, Model } from '../policy.js';
import { Grants } from './grants.js';
import { executedFiles } from './loader.js';
import { throughProcessLink, withinProcess } from './procfs.js';
import { FILE_RIGHTS, FS, NET, SCOPE } from './rights.js';
import type { Ruleset } from './ruleset.js';

const { EACCES, EPERM, EXDEV } = constants.errno;

export const MAKE: Readonly<Record<EntryType, number>> = {
  file: FS.make_reg,
  directory: FS.make_dir,
  symlink: FS.make_sym,
  socket: FS.make_sock,
  fifo: FS.make_fifo,
  character: FS.make_char,
  block: FS.make_block,
};

export const removal = (type: EntryType): number => (type === 'directory' ? FS.remove_dir : FS.remove_file);

/** Whether Landlock ever refuses this access with this errno. */
export function landlockDeniesWith(access: Access, errno: number): boolean {
  switch (access.action) {
    case 'signal':
      return errno === EPERM;
    case 'connectUnix':
      return errno === (access.path.startsWith('@') ? EPERM : EACCES);
    case 'link':
    case 'rename':
      return errno === EACCES || errno === EXDEV;
    case 'access':
      return errno === EACCES && access.path.startsWith('/proc/');
    case 'chmod':
    case 'chown':
    case 'utimes':
    case 'setxattr':
    case 'env':
    case 'syscall':
    case 'machLookup':
      return false;
    default:
      return errno === EACCES;
  }
}

/** What the kernel decides for one layer. A path that does not exist is judged as a file that does. */
export class LandlockModel implements Model {
  readonly #disk: Disk;
  readonly #grants: Grants;
  readonly #checksRefer: boolean;

  /** `filesHandled`: whether any layer of the domain handles a file right, which makes every layer check `refer`. */
  constructor(ruleset: Ruleset, disk: Disk, filesHandled = ruleset.handledFs !== 0) {
    this.#disk = disk;
    this.#grants = new Grants(ruleset);
    this.#checksRefer = filesHandled;
  }

  predict(access: Access): Decision {
    switch (access.action) {
      case 'read':
        return this.#open(access.path, FS.read_file, FS.read_dir);
      case 'list':
        return this.#open(access.path, FS.read_dir);
      case 'write':
        return this.#open(access.path, FS.write_file);
      case 'truncate':
        return this.#open(access.path, FS.truncate);
      case 'sysctl':
        return this.#open(sysctlPath(access.name), FS.read_file, FS.read_dir);
      case 'create': {
        const target = this.#disk.locate(access.path);
        return this.#on(target, target.entry ? FS.write_file : FS.write_file | FS.make_reg);
      }
      case 'mkdir':
        return this.#inParent(access.path, FS.make_dir);
      case 'symlink':
        return this.#inParent(access.path, FS.make_sym);
      case 'mknod':
        return this.#inParent(access.path, MAKE[access.type]);
      case 'ioctl': {
        const type = this.#disk.locate(access.path).entry?.type ?? 'character';
        const onDevice = type === 'character' || type === 'block' ? FS.ioctl_dev : 0;
        return this.#open(access.path, FS.read_file | onDevice, FS.read_dir);
      }
      case 'unlink':
        return this.#inParent(access.path, FS.remove_file);
      case 'rmdir':
        return this.#inParent(access.path, FS.remove_dir);
      case 'link':
      case 'rename':
        return this.#move(access.path, access.to, access.action === 'rename');
      case 'exec':
        return this.#exec(access);
      case 'connect':
      case 'bind':
        return this.#port(access);
      case 'connectUnix':
        return access.path.startsWith('@')
          ? this.#grants.scope(SCOPE.abstract_unix_socket)
          : this.#open(access.path, FS.resolve_unix);
      case 'signal':
        return this.#grants.scope(SCOPE.signal);
      case 'access':
        return throughProcessLink(this.#disk.locate(access.path)) ?? notGoverned(access);
      case 'chmod':
      case 'chown':
      case 'utimes':
      case 'setxattr':
      case 'env':
      case 'syscall':
        return notGoverned(access);
      case 'machLookup':
        return { outcome: 'unknown', cause: 'Landlock has no Mach services' };
    }
  }

  #open(path: string, right: number, onDirectory = right): Decision {
    const target = this.#disk.locate(path);
    return this.#on(target, target.entry?.type === 'directory' ? onDirectory : right);
  }

  #on(target: Location, rights: number): Decision {
    const decision = this.#grants.path(target.entry ?? target.parent, rights, target.path);
    return (
      throughProcessLink(target) ??
      (decision.outcome === 'allow' ? withinProcess(target) : undefined) ??
      decision
    );
  }

  #inParent(path: string, rights: number): Decision {
    const { parent } = this.#disk.locate(path, false);
    return this.#grants.path(parent, rights, parent.path);
  }

  #exec({ path, cwd }: ExecAccess): Decision {
    const { files, complete } = executedFiles(this.#disk, path, cwd);
    const decisions = files.map((file) => this.#on(file, FS.execute | FS.read_file));
    const refusal = decisions.find((decision) => decision.outcome !== 'allow');
    if (refusal || complete || !this.#grants.handles(FS.execute | FS.read_file)) {
      return refusal ?? (decisions[0] as Decision);
    }
    return { outcome: 'unknown', cause: `${files.at(-1)?.path} cannot be read, so its loader is unknown` };
  }

  #port({ action, port, protocol }: PortAccess): Decision {
    if (protocol === 'tcp')
      return this.#grants.port(port, action === 'bind' ? NET.bind_tcp : NET.connect_tcp);
    if (action === 'bind') return this.#grants.port(port, NET.bind_udp);
    const connect = this.#grants.port(port, NET.connect_send_udp);
    // Connecting binds the socket to a port of the kernel's choice.
    const bind = this.#grants.port(0, NET.bind_udp);
    return connect.outcome === 'allow' && bind.outcome === 'deny' ? bind : connect;
  }

  #move(from: string, to: string, removes: boolean): Decision {
    const source = this.#disk.locate(from, false);
    const destination = this.#disk.locate(to, false);
    const type = source.entry?.type ?? 'file';
    const replaced = removes && destination.entry ? removal(destination.entry.type) : 0;
    const decisions = [
      this.#grants.path(destination.parent, MAKE[type] | replaced, destination.parent.path),
      ...(removes ? [this.#grants.path(source.parent, removal(type), source.parent.path)] : []),
    ];
    const refusal = decisions.find((decision) => decision.outcome === 'deny');
    const crosses = this.#checksRefer && parentDirectory(source.path) !== parentDirectory(destination.path);
    return (
      refusal ?? (crosses ? this.#refer(source, destination.parent) : undefined) ?? (decisions[0] as Decision)
    );
  }

  /** A move between directories needs `refer` on both, and must gain no right by it. */
  #refer(source: Location, destination: DiskEntry): Decision | undefined {
    for (const directory of [source.parent, destination]) {
      if (!(this.#grants.granted(directory) & FS.refer)) {
        return this.#grants.missing('fs', FS.refer, `on ${directory.path}`, EXDEV);
      }
    }
    const relevant = source.entry?.type === 'directory' ? -1 : FILE_RIGHTS;
    const held = this.#grants.granted(source.entry ?? source.parent);
    const gained = this.#grants.granted(destination) & ~held & relevant;
    if (!gained) return undefined;
    const where = `on ${source.path}, and refer forbids a move that would gain it in ${destination.path}`;
    return this.#grants.missing('fs', gained, where, EXDEV);
  }
}

function notGoverned({ action }: Access): Decision {
  return { outcome: 'allow', rule: { text: `${action} is not governed by Landlock` } };
}
