#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "../platform.h"
#include "../region.h"
#include "created.h"
#include "server.h"

#define GRACE_MS 2000

// A worker that a filter kills would dump core into the user's directory. 1 also stops a dump to a pipe.
static void forbid_core_dumps(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_CORE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max ? 1 : 0;
  setrlimit(RLIMIT_CORE, &limit);
}

// Whoever ends Node with all its descendants must not stop the clean-up. These two end when Node has gone.
static void block_termination(void) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGHUP);
  sigaddset(&blocked, SIGINT);
  sigaddset(&blocked, SIGQUIT);
  sigaddset(&blocked, SIGTERM);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
}

// Returns when the server has ended, or has had its time to after the host let go.
static void await_end(int server) {
  struct pollfd watched[2] = {{server, POLLIN, 0}, {PW_FD_PARENT, POLLIN, 0}};
  while (wait_for(watched, 2, -1) <= 0) continue;
  shutdown(server, SHUT_WR);
  wait_for(watched, 1, GRACE_MS);
}

int supervise(void) {
  close_from(PW_FD_PARENT + 1);
  fcntl(PW_FD_SOCKET, F_SETFD, FD_CLOEXEC);
  // If the host dies while this process is stopped, nobody else would ever continue it.
  signal_when_orphaned(SIGCONT);
  block_termination();
  forbid_core_dumps();
  adopt_orphans();

  struct server server = {0};
  int ends[2];
  server.host_region = map_region(&server.region_size);
  if (!server.host_region || !map_created() || make_socket_pair(ends) != 0) {
    return PW_EXIT_NO_REGION;
  }
  pid_t pid = fork();
  if (pid < 0) return PW_EXIT_NO_REGION;
  close(ends[pid == 0 ? 0 : 1]);
  if (pid == 0) {
    close(PW_FD_PARENT);
    server.supervisor = ends[1];
    return serve(&server);
  }

  await_end(ends[0]);
  int status = 0;
  kill(pid, SIGKILL);
  waitpid(pid, &status, 0);
  end_descendants();
  remove_created();
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
