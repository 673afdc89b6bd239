import { words } from '../../../support/words.js';

/** Something about an access or a process that a filter can test. */
export interface Field {
  readonly name: string;
  /** `text` takes strings, and has `-prefix` and `-regex` forms. `constant` takes numbers and names. */
  readonly takes: 'text' | 'constant';
  /** The operations that have it. On any other, its filters match nothing. */
  readonly operations: RegExp;
}

const PATHS =
  /^(file|network|process-exec|job-creation|fs-|system-(fsctl|fcntl)|qtn|storage|default|process\*)/;
const ANY = /^/;

/** The operations, their text fields and their constant fields. */
const TABLE: readonly (readonly [RegExp, string, string])[] = [
  [
    PATHS,
    `path mount-relative-path mount-root-path fileprovider-syncroot-path filesystem-name device-conforms-to
     storage-class snapshot-name`,
    `vnode-type file-mode file-attribute device-major device-minor mount-flag path-lookup-properties
     rootless-disk-filter datavault-disk-filter rootless-file-filter`,
  ],
  [/^file.*(xattr|\*)$/, 'xattr', ''],
  [/^(ipc|default)/, 'ipc-posix-name', 'semaphore-owner'],
  [/^(mach|default)/, 'global-name local-name xpc-service-name', ''],
  [/^(network|default)/, 'control-name', 'address'],
  [/^(network|socket|system-socket|system\*|default)/, '', 'socket-domain socket-type socket-protocol'],
  [/^(sysctl|default)/, 'sysctl-name', ''],
  [/^(signal|process(?!-exec)|mach-(priv|task)|mach\*|system|default|sandbox-check|coalition)/, '', 'target'],
  [
    /^(iokit|default)/,
    'iokit-registry-entry-class iokit-property iokit-connection',
    `iokit-usb-interface-class iokit-usb-interface-subclass iokit-registry-entry-attribute iokit-method-number
     iokit-trap-number iokit-user-client-type`,
  ],
  [/^(syscall|default)/, '', 'syscall-number machtrap-number kernel-mig-routine'],
  [/preference|^default/, 'preference-domain', ''],
  [
    ANY,
    `ancestor-signing-identifier appleevent-destination asr-parser-domain asr-parser-name boot-arg
     check-operation exception-entitlement-name exception-entitlement-value extension-class info-type
     kext-bundle-id mac-policy-name mach-derived-port-role message-name notification-name nvram-variable
     process-name process-path right-name signing-identifier target-signing-identifier`,
    `coalition-info-flavor codesigning-operation csr extension extension-flag extension-path-ancestor
     extension-token-attribute extension-token-type fcntl-command fsctl-command host-special-port ioctl-command
     iopolicy-policy iopolicy-scope iopolicy-type isp-command kas-info-selector mac-syscall-number
     mach-exception-behavior mach-exception-type memorystatus-control-command message-number necp-client-action
     notification-payload persona-type privilege-id process-attribute profile-flag reboot-flags
     rootless-boot-device-filter signal-number socket-option-level socket-option-name state-flag
     storage-class-extension system-attribute target-attribute task-special-port uid user-intent-extension`,
  ],
];

function listFields(names: string, takes: Field['takes'], operations: RegExp): Field[] {
  return names ? words(names).map((name) => ({ name, takes, operations })) : [];
}

export const FIELDS: ReadonlyMap<string, Field> = new Map(
  TABLE.flatMap(([operations, texts, constants]) => [
    ...listFields(texts, 'text', operations),
    ...listFields(constants, 'constant', operations),
  ]).map((each) => [each.name, each]),
);

/** A field that the library itself names. */
export function field(name: string): Field {
  const found = FIELDS.get(name);
  if (!found) throw new TypeError(`${name} is not in the table of fields`);
  return found;
}

export const PATH = field('path');
export const ADDRESS = field('address');
export const VNODE_TYPE = field('vnode-type');
export const TARGET = field('target');
export const EXTENSION = field('extension');
export const SYSCTL_NAME = field('sysctl-name');
export const GLOBAL_NAME = field('global-name');

/** An access that has one of these has none of the others. */
export const EXCLUSIVE: ReadonlySet<Field> = new Set(
  words('path address control-name global-name local-name xpc-service-name').map(field),
);
