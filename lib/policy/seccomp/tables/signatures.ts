/**
 * A word with a colon gives the arguments of the calls after it, on a 64-bit kernel. `L` is read whole, and `I`
 * as 32 bits or fewer. Most of those are declared so. A few are narrowed before use, as the flags of `clone` are.
 */
export const SIGNATURES = `
  : fork getegid geteuid getgid getpgrp getpid getppid gettid getuid inotify_init munlockall pause
  restart_syscall rt_sigreturn sched_yield setsid sync uretprobe vfork vhangup
  I: alarm close dup epoll_create epoll_create1 eventfd exit exit_group fchdir fdatasync fsync getpgid
  getsid inotify_init1 iopl memfd_secret mlockall personality pkey_free sched_get_priority_max
  sched_get_priority_min sched_getscheduler setfsgid setfsuid setgid setuid syncfs timer_delete
  timer_getoverrun umask userfaultfd L: acct adjtimex brk chdir chroot io_destroy mq_unlink pipe rmdir
  set_tid_address shmdt swapoff sysinfo time times uname unlink unshare uselib
  II: dup2 eventfd2 fanotify_init fchmod flock getpriority inotify_rm_watch ioprio_get kill
  landlock_restrict_self listen msgget pidfd_open process_mrelease setns setpgid setregid setreuid shutdown
  timerfd_create tkill IL: arch_prctl clock_adjtime clock_getres clock_gettime clock_settime fremovexattr
  fstat fstatfs ftruncate getgroups getitimer getrlimit getrusage io_setup io_uring_setup mq_notify
  sched_getparam sched_rr_get_interval sched_setparam setgroups setrlimit timer_gettime timerfd_gettime
  ustat LI: access chmod creat delete_module fsopen memfd_create mkdir pipe2 setdomainname sethostname
  swapon umount2 LL: capget capset clone3 getcwd gettimeofday link lremovexattr lstat mlock munlock munmap
  nanosleep pivot_root pkey_alloc removexattr rename rt_sigpending rt_sigsuspend set_robust_list
  settimeofday sigaltstack stat statfs symlink truncate utime utimes
  III: close_range dup3 fchown fsmount ioprio_set membarrier pidfd_getfd semget setpriority setresgid
  setresuid socket tgkill IIL: fcntl ioctl msgctl rt_sigqueueinfo sched_getaffinity sched_setaffinity
  sched_setscheduler seccomp shmctl ILI: bind bpf connect faccessat fchmodat finit_module fspick getdents
  getdents64 inotify_add_watch lseek mkdirat open_by_handle_at open_tree recvmsg sched_setattr semop sendmsg
  shmat shmget syslog unlinkat ILL: accept flistxattr futimesat get_robust_list getpeername getsockname
  modify_ldt mq_getsetattr read readahead readv set_mempolicy setitimer signalfd sysfs timer_create write
  writev LII: chown lchown mknod open poll LIL: symlinkat LLI: getrandom ioperm landlock_create_ruleset
  lsm_list_modules madvise map_shadow_stack mlock2 msync readlink LLL: execve getcpu getresgid getresuid
  init_module io_cancel io_submit listxattr llistxattr mincore mprotect mseal
  IIIL: epoll_ctl quotactl_fd reboot rt_tgsigqueueinfo semctl socketpair IILI: io_uring_register
  landlock_add_rule pidfd_send_signal tee IILL: clock_nanosleep fallocate prlimit64 sendfile timer_settime
  timerfd_settime ILII: epoll_wait faccessat2 fchmodat2 lsm_set_self_attr mknodat openat sched_getattr
  sendmmsg ILIL: quotactl removexattrat renameat semtimedop wait4 ILLI: accept4 cachestat fadvise64
  lsm_get_self_attr msgsnd newfstatat readlinkat signalfd4 sync_file_range utimensat vmsplice ILLL:
  fgetxattr migrate_pages openat2 pread64 pwrite64 rt_sigaction rt_sigprocmask LIII: futex_requeue rseq
  LIIL: mq_open LILL: ptrace LLII: futex_wake LLLI: listmount pkey_mprotect request_key statmount LLLL:
  getxattr kexec_load lgetxattr rt_sigtimedwait set_mempolicy_home_node
  IIILI: setsockopt IIILL: getsockopt kcmp IILIL: fanotify_mark waitid IILLI: fsconfig IILLL:
  kexec_file_load ILIII: fchownat ILIIL: recvmmsg statx ILILI: linkat move_mount renameat2 ILILL:
  listxattrat mount_setattr open_tree_attr ILLII: process_madvise ILLIL: mq_timedsend ILLLI: execveat
  file_getattr file_setattr fsetxattr msgrcv name_to_handle_at ILLLL: clone keyctl mq_timedreceive prctl
  preadv pwritev select LIIIL: perf_event_open LIILI: futex_waitv LILLL: ppoll LLLLI: add_key lsetxattr
  setxattr LLLLL: get_mempolicy io_getevents mount mremap remap_file_pages
  IIIILL: io_uring_enter ILIILL: epoll_pwait ILILLI: copy_file_range splice ILILLL: epoll_pwait2 getxattrat
  setxattrat ILLILI: sendto ILLILL: recvfrom ILLLLI: move_pages preadv2 pwritev2 ILLLLL: process_vm_readv
  process_vm_writev pselect6 LIILLI: futex LLILLI: mbind LLLILI: futex_wait LLLLIL: mmap LLLLLL:
  io_pgetevents`;
