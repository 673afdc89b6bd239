import { withSlash } from '../../../support/paths.js';
import type { EntryType } from '../../disk.js';
import { FS } from '../../landlock/rights.js';
import { isStatement, type Judge, type SbplRuling } from '../decision/judge.js';
import { namedSubject, pathSubject, type Subject } from '../decision/subject.js';
import { SYSCTL_NAME } from '../language/fields.js';
import {
  BIND,
  CREATE,
  EXEC,
  INTERPRET,
  IOCTL,
  MKNOD,
  type Operation,
  OUTBOUND,
  READ_DATA,
  SYSCTL_READ,
  SYSCTL_WRITE,
  UNLINK,
  WRITE_DATA,
} from '../language/operations.js';
import { spellAsOnMac } from '../paths.js';

export const SYSCTL_DIRECTORY = '/proc/sys';

const CONTENT = FS.read_file | FS.write_file;
const MAKE_DEVICE = FS.make_char | FS.make_block;

/** The rights that each operation governs. A right is granted only if every operation on it allows. */
export const GOVERNED: ReadonlyMap<Operation, number> = new Map([
  [READ_DATA, FS.read_file | FS.read_dir],
  [WRITE_DATA, FS.write_file | FS.truncate],
  [CREATE, FS.make_reg | FS.make_dir | FS.make_sym | FS.make_fifo | FS.make_sock | MAKE_DEVICE],
  [UNLINK, FS.remove_file | FS.remove_dir],
  [EXEC, FS.execute],
  [INTERPRET, FS.execute],
  [MKNOD, MAKE_DEVICE],
  [IOCTL, FS.ioctl_dev],
  [BIND, FS.make_sock],
  [OUTBOUND, FS.resolve_unix],
]);

/** What each file operation is, beneath /proc/sys. */
export const SYSCTLS: ReadonlyMap<Operation, Operation> = new Map([
  [READ_DATA, SYSCTL_READ],
  [WRITE_DATA, SYSCTL_WRITE],
]);

/** The rights that concern an entry of each type. */
export const RIGHTS_OF: Readonly<Record<EntryType, number>> = {
  file: CONTENT | FS.truncate | FS.execute | FS.make_reg | FS.remove_file,
  directory: FS.read_dir | FS.make_dir | FS.remove_dir,
  symlink: FS.make_sym | FS.remove_file,
  socket: FS.resolve_unix | FS.make_sock | FS.remove_file,
  fifo: CONTENT | FS.make_fifo | FS.remove_file,
  character: CONTENT | FS.ioctl_dev | FS.make_char | FS.remove_file,
  block: CONTENT | FS.ioctl_dev | FS.make_block | FS.remove_file,
};

const TYPES = Object.keys(RIGHTS_OF) as EntryType[];
const EVERY_RIGHT = TYPES.reduce((rights, type) => rights | RIGHTS_OF[type], 0);

/** What a profile allows at a path, or beneath it, as Landlock rights. */
export interface PathRights {
  /** Not surely allowed, for some type of entry. */
  readonly refused: number;
  /** Allowed for some type of entry, or for some name. */
  readonly possible: number;
  /** Where the name matters. */
  readonly varying: number;
  /** Only where the profile tells types apart. */
  readonly refusedByType?: Readonly<Partial<Record<EntryType, number>>> | undefined;
}

export function refusedOn({ refused, refusedByType }: PathRights, type: EntryType | undefined): number {
  return (type && refusedByType?.[type]) ?? refused;
}

const UNDECIDED: PathRights = { refused: 0, possible: 0, varying: EVERY_RIGHT };

/** One way to read a profile's paths: as this host does, or ignoring case as a Mac does. */
export class Reading {
  /** `typed`: some filter tells types of entry apart. */
  constructor(
    readonly judge: Judge,
    readonly folded: boolean,
    readonly typed: boolean,
  ) {}

  /**
   * `open`: of the children of `path` that no filter names, and everything beneath them.
   * `within`: a standing that takes in this one, so that only what varies in it is left to decide.
   */
  standing(path: string, open: boolean, within = UNDECIDED): PathRights {
    const start = open ? withSlash(path) : path;
    const subject = pathSubject([spellAsOnMac(start)], this.folded)
      .beneath(open)
      .ofWorker();
    const sysctl = start.startsWith(`${SYSCTL_DIRECTORY}/`) ? sysctlSubject(start).beneath(open) : undefined;
    const refusedByType: Partial<Record<EntryType, number>> | undefined = this.typed ? {} : undefined;
    const total = { refused: 0, possible: within.possible & ~within.varying, varying: 0, refusedByType };
    for (const type of this.typed ? TYPES : [undefined]) {
      subject.type = type;
      const rights = (type ? RIGHTS_OF[type] : EVERY_RIGHT) & within.varying;
      const { denied, unsettled } = this.#judgeRights(rights, subject, sysctl);
      const refused = denied | unsettled | (refusedOn(within, type) & ~within.varying);
      total.refused |= refused;
      total.possible |= rights & ~denied;
      total.varying |= unsettled & ~denied;
      if (type && refusedByType) refusedByType[type] = refused;
    }
    return total;
  }

  /** What is not known counts as denied, unless it is only the names beneath that are not known. */
  #judgeRights(
    wanted: number,
    file: Subject,
    sysctl: Subject | undefined,
  ): { denied: number; unsettled: number } {
    const result = { denied: 0, unsettled: 0 };
    const note = (ruling: SbplRuling, rights: number): void => {
      if (ruling.outcome === 'unknown' && ruling.varies) result.unsettled |= rights;
      else if (ruling.outcome !== 'allow') result.denied |= rights;
    };
    for (const [asked, governed] of GOVERNED) {
      const rights = governed & wanted;
      if (!rights) continue;
      const ruling = this.judge.decide(asked, file);
      const counterpart = sysctl && SYSCTLS.get(asked);
      if (counterpart) note(this.judge.decide(counterpart, sysctl), rights & ~FS.read_dir);
      note(ruling, counterpart && isOverruled(ruling) ? rights & FS.read_dir : rights);
    }
    return result;
  }
}

/** The files beneath /proc/sys are Linux's sysctls, so only a file rule that singles them out denies them. */
export function isOverruled(ruling: SbplRuling): boolean {
  return ruling.outcome === 'deny' && !(isStatement(ruling) && ruling.filter);
}

function sysctlSubject(path: string): Subject {
  const name = path.slice(SYSCTL_DIRECTORY.length + 1).replace(/[./]/g, (mark) => (mark === '.' ? '/' : '.'));
  return namedSubject(SYSCTL_NAME, name).ofWorker();
}
