import type { LintFinding } from '../../policy.js';
import { allows, denies, readErrno } from '../actions.js';
import { ENOSYS } from '../bpf.js';
import type { SeccompFilter } from '../filter.js';
import { syscallNumber } from '../syscalls.js';

/**
 * Calls that do one job. Whoever restricts a call before the bar means the job. Those after it do the job
 * too, but people have reasons to restrict them alone.
 */
const FAMILIES = [
  'open openat | openat2',
  'creat | open openat openat2',
  'chmod fchmod fchmodat | fchmodat2',
  'chown lchown fchown fchownat |',
  'mkdir mkdirat |',
  'mknod mknodat |',
  'link linkat |',
  'symlink symlinkat |',
  'unlink unlinkat |',
  'rmdir | unlinkat',
  'rename renameat | renameat2',
  'truncate | ftruncate',
  'readlink readlinkat |',
  'access faccessat | faccessat2',
  'stat lstat newfstatat | statx',
  'getdents64 | getdents',
  'utime utimes futimesat | utimensat',
  'setxattr lsetxattr | fsetxattr setxattrat',
  'removexattr lremovexattr | fremovexattr removexattrat',
  'execve | execveat',
  'fork vfork | clone clone3',
  'clone | clone3',
  'unshare | clone clone3',
  'kill | tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal',
  'ptrace | process_vm_readv process_vm_writev pidfd_getfd',
  'setuid setreuid setresuid |',
  'setgid setregid setresgid |',
  'mount | fsmount move_mount',
  'init_module finit_module |',
  'kexec_load kexec_file_load |',
  'settimeofday clock_settime |',
  'accept accept4 |',
  'socket | io_uring_setup',
  'mprotect | pkey_mprotect',
];

/** A call that an entry restricts, while another that does the same is allowed with any arguments. */
export function lintSiblings(filter: SeccompFilter): LintFinding[] {
  const isOpen = (name: string): boolean =>
    syscallNumber(name, filter.arch) !== undefined && filter.listActions(name).every(allows);
  // ENOSYS asks the caller to use a sibling.
  const restricts = (action: number): boolean => denies(action) && readErrno(action) !== ENOSYS;
  return FAMILIES.flatMap((family): LintFinding[] => {
    const [main = [], others = []] = family.split('|').map((names) => names.match(/\w+/g) ?? []);
    const open = [...main, ...others].filter(isOpen);
    if (open.length === 0) return [];
    for (const name of main) {
      const { kept, skipped } = filter.findRules(name);
      const clause = kept.find(({ entry }) => restricts(entry.action)) ?? kept[0] ?? skipped[0];
      if (!clause || !filter.listActions(name).some(restricts)) continue;
      const list = open.join(', ');
      return [
        {
          code: 'sibling-syscall',
          severity: 'warning',
          message: `${name} is restricted, but a program can do the same with ${list}, which the profile allows`,
          rule: clause.entry.rule(name),
          fix: `restrict ${list} too${open.includes('clone3') ? '; give clone3 ENOSYS ("errnoRet": 38)' : ''}`,
        },
      ];
    }
    return [];
  });
}
