import { words } from '../../../support/words.js';
import { Foreign } from '../scheme/values.js';
import type { Field } from './fields.js';

/** Each name with the names directly beneath it. A name that starts with `-` continues its parent's. */
const TREE: Readonly<Record<string, string>> = {
  default: `appleevent-send asr-parser-enter authorization-right-obtain boot-arg-set coalition-info
    consume-extension darwin-notification-post device* distributed-notification-post dynamic-code-generation
    exception-entitlement file* fs-info fs-quota* fs-rename fs-snapshot* generic-issue-extension hid-control
    iokit* ipc* isp-command-send job-creation load-unsigned-code lsopen mach* necp-client-open network* nvram*
    opendirectory-user-modify process* pseudo-tty qtn-download qtn-exec qtn-exec-no-quarantine qtn-sandbox
    qtn-user sandbox-check signal socket-ioctl socket-option* syscall* sysctl* system* user-preference*
    default-message-filter storage-class-map`,
  'default-message-filter': `iokit-async-external-method iokit-external-method iokit-external-trap
    mach-message-send xpc-message-send`,
  'device*': '-camera -microphone',
  'file*': `-chroot -clone -graft -ioctl -issue-extension -link -lock -map-executable -mknod -mount
    -mount-update -read* -revoke -search -test-existence -ungraft -unmount -write*`,
  'file-read*': '-data -metadata -xattr',
  'file-write*': '-acl -create -data -finderinfo -flags -mode -owner -setugid -times -unlink -xattr',
  'fs-quota*': '-get -off -on -set* -stat -sync',
  'fs-quota-set*': '-limits -usage',
  'fs-snapshot*': '-create -delete -mount -revert',
  'iokit*': '-get-properties -issue-extension -open* -set-properties',
  'iokit-open*': '-service -user-client',
  'ipc*': '-posix* -sysv*',
  'ipc-posix*': '-issue-extension -sem* -shm*',
  'ipc-posix-sem*': '-create -open -post -unlink -wait',
  'ipc-posix-shm*': '-read* -write*',
  'ipc-posix-shm-read*': '-data -metadata',
  'ipc-posix-shm-write*': '-create -data -unlink',
  'ipc-sysv*': '-msg -sem -shm',
  'mach*': `-bootstrap -cross-domain-lookup -derive-port -host* -issue-extension -kernel-endpoint -lookup
    -per-user-lookup -priv* -register -task*`,
  'mach-host*': '-exception-port-set -special-port-set',
  'mach-priv*': '-host-port -task-port',
  'mach-task*': '-exception-port-set -inspect -name -read -special-port*',
  'mach-task-special-port*': '-get -set',
  'network*': '-inbound -outbound',
  'network-inbound': 'network-bind',
  'nvram*': '-delete -get -set',
  'process*': `-codesigning -codesigning-status* -exec* -exec-update-label -fork -info* -iopolicy*
    -legacy-codesigning*`,
  'process-codesigning-status*': '-get -set',
  'process-exec*': '-interpreter',
  'process-info*': `-codesignature -dirtycontrol -ledger -listpids -pidfdinfo -pidfileportinfo -pidinfo -rusage
    -sandbox-container -setcontrol`,
  'process-iopolicy*': '-get -set',
  'process-legacy-codesigning*': `-blob-get -cdhash-get -entitlements-blob-get -entitlements-der-blob-get
    -identity-get -status* -teamid-get -text-offset-get`,
  'process-legacy-codesigning-status*': '-get -set',
  'socket-option*': '-get -set',
  'syscall*': '-mach -mig -unix',
  'sysctl*': '-read -write',
  'system*': `-acct -audit -automount -debug -fcntl -fsctl -info -kas-info -kext* -mac* -memorystatus-control
    -necp-client-action -nfssvc -package-check -privilege -reboot -sched -set-time -socket -suspend-resume -swap`,
  'system-kext*': '-load -query -unload',
  'system-mac*': '-label -syscall',
  'user-preference*': '-read -write',
  'user-preference-read': 'managed-preference-read',
};

/** Where an operation does not simply fall back on its parent. */
export interface Exception {
  /** The answer when no rule on the operation itself decides. */
  readonly outcome: 'allow' | 'deny';
  /** The evidence is thin or divided, so the answer stands only where the parent gives the same. */
  readonly doubtful: boolean;
}

const OPEN: Exception = { outcome: 'allow', doubtful: false };
const PERHAPS_OPEN: Exception = { outcome: 'allow', doubtful: true };
const PERHAPS_CLOSED: Exception = { outcome: 'deny', doubtful: true };

/** The operations, their exception in version 1, and their exception in versions 2 and 3. */
const EXCEPTIONS: readonly (readonly [string, Exception, Exception | undefined])[] = [
  ['syscall*', OPEN, undefined],
  ['system-privilege', OPEN, OPEN],
  [
    `process-info* nvram* iokit-get-properties file-map-executable file-link file-clone file-test-existence
     dynamic-code-generation darwin-notification-post mach-cross-domain-lookup socket-ioctl`,
    OPEN,
    PERHAPS_OPEN,
  ],
  ['file-write-setugid job-creation', PERHAPS_CLOSED, PERHAPS_CLOSED],
  // These are younger than version 1, whose old profiles keep working without naming them.
  [
    `fs-info fs-quota* iokit-open-service mach-bootstrap necp-client-open socket-option* system-fcntl
     system-mac-syscall system-memorystatus-control system-necp-client-action`,
    PERHAPS_OPEN,
    undefined,
  ],
  // Reported to stay open under (deny default) even in version 3.
  [
    `consume-extension file-graft file-lock file-ungraft mach-derive-port mach-task-exception-port-set
     mach-task-special-port* process-codesigning process-iopolicy* sandbox-check syscall-mig`,
    PERHAPS_OPEN,
    PERHAPS_OPEN,
  ],
];

const ALIASES: Readonly<Record<string, string>> = {
  'process-exec': 'process-exec*',
  'iokit-open': 'iokit-open*',
  'ipc-posix-sem': 'ipc-posix-sem*',
  'ipc-posix-shm': 'ipc-posix-shm*',
  'file-fsctl': 'system-fsctl',
  'file-issue-extension*': 'file-issue-extension',
  'file-issue-extension-read': 'file-issue-extension',
  'file-issue-extension-write': 'file-issue-extension',
  'file-unlink': 'file-write-unlink',
  'file-write-mount': 'file-mount',
  'file-write-umount': 'file-unmount',
  'file-write-unmount': 'file-unmount',
  'managed-preference*': 'managed-preference-read',
  'system-misc': 'system*',
  'time-set': 'system-set-time',
};

export class Operation extends Foreign {
  readonly description: string;
  readonly children: readonly Operation[];
  readonly #fields = new Map<Field, boolean>();

  constructor(
    readonly name: string,
    readonly parent?: Operation,
  ) {
    super();
    this.description = `the operation ${name}`;
    this.children = (TREE[name] === undefined ? [] : words(TREE[name])).map(
      (child) => new Operation(child.startsWith('-') ? name.slice(0, -1) + child : child, this),
    );
  }

  /** Itself and every name beneath it. */
  family(): Operation[] {
    return [this, ...this.children.flatMap((child) => child.family())];
  }

  /** Whether it is the other operation, or stands above it. */
  covers(other: Operation | undefined): boolean {
    return other !== undefined && (other === this || this.covers(other.parent));
  }

  /** Whether its accesses can have the field. */
  has(field: Field): boolean {
    let has = this.#fields.get(field);
    if (has === undefined) {
      has = field.operations.test(this.name);
      this.#fields.set(field, has);
    }
    return has;
  }

  exception(version: number): Exception | undefined {
    return EXCEPTIONS.find(([names]) => words(names).includes(this.name))?.[version === 1 ? 1 : 2];
  }
}

const canonical = new Map(new Operation('default').family().map((each) => [each.name, each]));

/** Every operation, under each of its names. */
export const OPERATIONS: ReadonlyMap<string, Operation> = new Map([
  ...canonical,
  ...Object.entries(ALIASES).map(([alias, name]) => [alias, operation(name)] as const),
]);

/** An operation that the library itself names. */
export function operation(name: string): Operation {
  const found = canonical.get(name);
  if (!found) throw new TypeError(`${name} is not in the table of operations`);
  return found;
}

export const READ_DATA = operation('file-read-data');
export const READ_METADATA = operation('file-read-metadata');
export const WRITE_DATA = operation('file-write-data');
export const CREATE = operation('file-write-create');
export const UNLINK = operation('file-write-unlink');
export const MKNOD = operation('file-mknod');
export const IOCTL = operation('file-ioctl');
export const EXEC = operation('process-exec*');
export const INTERPRET = operation('process-exec-interpreter');
export const FORK = operation('process-fork');
export const OUTBOUND = operation('network-outbound');
export const INBOUND = operation('network-inbound');
export const BIND = operation('network-bind');
export const SIGNAL = operation('signal');
export const SYSCTL_READ = operation('sysctl-read');
export const SYSCTL_WRITE = operation('sysctl-write');
export const MACH_LOOKUP = operation('mach-lookup');
