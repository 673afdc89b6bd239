/** Landlock's file rights, by the kernel's bits. */
export const FS = {
  execute: 1 << 0,
  write_file: 1 << 1,
  read_file: 1 << 2,
  read_dir: 1 << 3,
  remove_dir: 1 << 4,
  remove_file: 1 << 5,
  make_char: 1 << 6,
  make_dir: 1 << 7,
  make_reg: 1 << 8,
  make_sock: 1 << 9,
  make_fifo: 1 << 10,
  make_block: 1 << 11,
  make_sym: 1 << 12,
  refer: 1 << 13,
  truncate: 1 << 14,
  ioctl_dev: 1 << 15,
  resolve_unix: 1 << 16,
} as const;

export const NET = {
  bind_tcp: 1 << 0,
  connect_tcp: 1 << 1,
  bind_udp: 1 << 2,
  connect_send_udp: 1 << 3,
} as const;

export const SCOPE = { abstract_unix_socket: 1 << 0, signal: 1 << 1 } as const;

export const TCP = NET.bind_tcp | NET.connect_tcp;
export const UDP = NET.bind_udp | NET.connect_send_udp;

export type Family = 'fs' | 'net' | 'scope';

export const TABLES: Readonly<Record<Family, Readonly<Record<string, number>>>> = {
  fs: FS,
  net: NET,
  scope: SCOPE,
};

/** The rights that a rule on anything but a directory can carry. */
export const FILE_RIGHTS =
  FS.execute | FS.write_file | FS.read_file | FS.truncate | FS.ioctl_dev | FS.resolve_unix;

export const LATEST_ABI = 11;

/** The kernel refuses a seventeenth layer. */
export const MAX_LAYERS = 16;

export interface Rights {
  readonly fs: number;
  readonly net: number;
  readonly scope: number;
}

/** Every right that a kernel of this ABI knows. */
export function getAbiRights(abi: number): Rights {
  const since = (version: number, rights: number): number => (abi >= version ? rights : 0);
  return {
    fs:
      since(1, FS.refer - 1) |
      since(2, FS.refer) |
      since(3, FS.truncate) |
      since(5, FS.ioctl_dev) |
      since(9, FS.resolve_unix),
    net: since(4, NET.bind_tcp | NET.connect_tcp) | since(10, NET.bind_udp | NET.connect_send_udp),
    scope: since(6, SCOPE.abstract_unix_socket | SCOPE.signal),
  };
}

export function listRightNames(table: Readonly<Record<string, number>>, mask: number): string[] {
  return Object.keys(table).filter((name) => (table[name] as number) & mask);
}
