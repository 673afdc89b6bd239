// Descriptors, clocks and signals on Linux.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <time.h>

#include "../platform.h"

const bool worker_can_signal = true;
const bool worker_can_fork = true;

_Noreturn void leave(int code) {
  OWN(exit_group, code);
  __builtin_trap();
}

int64_t now_ms(void) {
  struct timespec time = {0};
  OWN(clock_gettime, CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

int wait_for(struct pollfd *descriptors, nfds_t count, int timeout_ms) {
  struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
  return (int)OWN(ppoll, descriptors, count, timeout_ms < 0 ? NULL : &timeout, NULL, sizeof(uint64_t));
}

int make_pipe(int ends[2]) { return (int)OWN(pipe2, ends, O_CLOEXEC); }

void raise_unblocked(int signal) {
  uint64_t mask = UINT64_C(1) << (signal - 1);
  OWN(rt_sigprocmask, SIG_UNBLOCK, &mask, NULL, sizeof mask);
  OWN(kill, OWN(getpid, 0), signal);
}

int make_socket_pair(int ends[2]) { return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends); }

int make_shared_file(size_t size) {
  int file = memfd_create("policywitness-worker", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  // Sealed, so that a worker cannot shrink it under the server.
  if (file >= 0 && (ftruncate(file, (off_t)size) != 0 || fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) != 0)) {
    close(file);
    return -1;
  }
  return file;
}

void close_from(int first) {
  if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
  for (long descriptor = first, end = sysconf(_SC_OPEN_MAX); descriptor < end; descriptor++) {
    close((int)descriptor);
  }
}

void release_pages(void *start, size_t length) { madvise(start, length, MADV_REMOVE); }

uint64_t random_cookie(void) {
  uint64_t cookie;
  while (getrandom(&cookie, sizeof cookie, 0) != sizeof cookie) {
    if (errno != EINTR) leave(PW_EXIT_NO_REGION);
  }
  return cookie;
}

void signal_when_orphaned(int signal) { prctl(PR_SET_PDEATHSIG, signal); }

int watch_process(pid_t pid) { return (int)syscall(SYS_pidfd_open, pid, 0); }
