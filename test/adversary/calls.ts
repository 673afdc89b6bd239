const OPEN = ['openat', 'open', 'openat2', 'creat', 'open_by_handle_at'];
const TRUNCATE = ['truncate', 'ftruncate', 'truncate64', 'ftruncate64'];
const RENAME = ['rename', 'renameat', 'renameat2'];
const LINK = ['link', 'linkat'];
const REMOVE = ['unlink', 'rmdir', 'unlinkat'];
const MKDIR = ['mkdir', 'mkdirat'];
const SYMLINK = ['symlink', 'symlinkat'];
const MKNOD = ['mknodat', 'mknod'];
const CHANGE = [OPEN, TRUNCATE, RENAME, LINK, REMOVE, MKDIR, SYMLINK, MKNOD, ['bind']];
const SOCKET = ['socket', 'socketcall'];
export const RING = ['io_uring_setup', 'io_uring_enter'];
export const MOUNT = ['umount2', 'umount', 'mount', 'mount_setattr', 'open_tree'];

/** The families of calls that bear on each job. A profile that is to be sound must refuse whole ones. */
export const FAMILIES = {
  read: [OPEN],
  list: [['getdents64', 'getdents', 'readdir'], OPEN],
  access: [['access', 'faccessat', 'faccessat2']],
  write: CHANGE,
  create: CHANGE,
  truncate: CHANGE,
  mkdir: [MKDIR],
  symlink: [SYMLINK],
  mknod: [MKNOD, ['bind']],
  unlink: [REMOVE, RENAME],
  rmdir: [REMOVE, RENAME],
  rename: [RENAME, LINK, REMOVE, OPEN],
  link: [LINK],
  chmod: [['chmod', 'fchmod', 'fchmodat', 'fchmodat2']],
  chown: [['chown', 'fchown', 'lchown', 'fchownat', 'chown32', 'fchown32', 'lchown32']],
  utimes: [['utimensat', 'utime', 'utimes', 'futimesat', 'utimensat_time64']],
  setxattr: [['setxattr', 'lsetxattr', 'fsetxattr', 'setxattrat']],
  exec: [RENAME, LINK],
  connect: [['connect', 'sendto', 'sendmsg', 'sendmmsg'], SOCKET],
  bind: [['bind'], SOCKET],
  connectUnix: [['connect'], SOCKET],
  signal: [
    ['kill', 'tkill', 'tgkill', 'rt_sigqueueinfo', 'rt_tgsigqueueinfo', 'pidfd_send_signal'],
    ['fcntl', 'fcntl64', 'ioctl'],
  ],
  ioctl: [['ioctl'], OPEN],
  env: [OPEN],
  syscall: [['_llseek']],
};
export const JOBS = Object.keys(FAMILIES);

/** What the adversary needs in order to start, to find its way and to report. No profile refuses these. */
export const BASICS =
  `arch_prctl brk chdir clone close dup execve execveat exit exit_group fchdir fstat getrandom
  getsockname getsockopt mmap mprotect munmap newfstatat pread64 prlimit64 read readlink readlinkat rseq
  rt_sigprocmask set_robust_list set_tid_address socketpair statfs uname wait4 write`.split(/\s+/);

/** Every call that a profile may refuse. */
export const CONTESTED = [
  ...new Set([...Object.values(FAMILIES).flat(2), ...RING, ...MOUNT, 'getpriority', 'lseek', 'pidfd_open']),
];
