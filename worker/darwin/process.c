// Descriptors, clocks and signals on macOS.
#include <fcntl.h>
#include <mach/mach_time.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "../platform.h"

const bool worker_can_signal = false;
const bool worker_can_fork = false;

static mach_timebase_info_data_t timebase = {1, 1};

// Asking for it is a trap, which a profile may refuse.
__attribute__((constructor)) static void fetch_timebase(void) { mach_timebase_info(&timebase); }

_Noreturn void leave(int code) { _exit(code); }

// Under (deny default), CLOCK_MONOTONIC sometimes fails. This clock is read from memory.
int64_t now_ms(void) { return (int64_t)(mach_continuous_time() / timebase.denom * timebase.numer / 1000000); }

int wait_for(struct pollfd *descriptors, nfds_t count, int timeout_ms) {
  // Here poll() does not watch a descriptor that asks for no event, not even for a hangup.
  for (nfds_t i = 0; i < count; i++) {
    if (!descriptors[i].events) descriptors[i].events = POLLHUP;
  }
  return poll(descriptors, count, timeout_ms);
}

// Nothing here needs FD_CLOEXEC: start_program() passes on only the descriptors that it is given.
int make_pipe(int ends[2]) { return pipe(ends); }

int make_socket_pair(int ends[2]) { return socketpair(AF_UNIX, SOCK_STREAM, 0, ends); }

void raise_unblocked(int signal) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  kill(getpid(), signal);
}

int make_shared_file(size_t size) {
  char name[32];  // The longest that shm_open takes.
  snprintf(name, sizeof name, "/pw.%016llx", (unsigned long long)random_cookie());
  int file = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
  if (file < 0) return -1;
  shm_unlink(name);
  // Such an object can be sized only once, so a worker cannot shrink it under the server.
  if (ftruncate(file, (off_t)size) == 0) return file;
  close(file);
  return -1;
}

// The addon spawns with POSIX_SPAWN_CLOEXEC_DEFAULT, and no worker is forked, so there are none to close.
void close_from(int first) { (void)first; }

void release_pages(void *start, size_t length) { madvise(start, length, MADV_FREE); }

uint64_t random_cookie(void) {
  uint64_t cookie;
  arc4random_buf(&cookie, sizeof cookie);
  return cookie;
}

// macOS has no such signal. The supervisor, or failing that the addon, ends a worker whose server has died.
void signal_when_orphaned(int signal) { (void)signal; }

// A restricted worker cannot wake the server, so the server has to poll in any case.
int watch_process(pid_t pid) {
  (void)pid;
  return -1;
}
