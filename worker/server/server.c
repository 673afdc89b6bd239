#include "server.h"

#include <sys/mman.h>

#include "../platform.h"
#include "child.h"
#include "session.h"

// False once the host or the supervisor is gone.
static bool await_open(const struct server *server) {
  // A batch or a stop that came too late for its session is dropped here.
  for (unsigned char message = 0; message != PW_MESSAGE_OPEN;) {
    struct pollfd watched[2] = {{PW_FD_SOCKET, POLLIN, 0}, {server->supervisor, POLLIN, 0}};
    if (wait_for(watched, 2, -1) <= 0) continue;
    if (watched[1].revents || read(PW_FD_SOCKET, &message, 1) != 1) return false;
  }
  return true;
}

int serve(struct server *server) {
  adopt_orphans();
  server->worker_file = make_shared_file(server->region_size);
  server->worker_region =
      mmap(NULL, server->region_size, PROT_READ | PROT_WRITE, MAP_SHARED, server->worker_file, 0);
  if (server->worker_region == MAP_FAILED) return PW_EXIT_NO_REGION;

  _Static_assert(sizeof(struct pw_worker_area) <= sizeof(struct pw_host_area),
                 "one size serves both regions");
  const struct pw_setup *setup = (const void *)server->host_region;
  enum pw_exit refusal = PW_EXIT_DONE;
  while (await_open(server) &&
         !(refusal = check_setup(setup, server->region_size, sizeof(struct pw_host_area)))) {
    serve_session(server);
    bool forks = !setup->executable.length;
    if (!tell_host(PW_MESSAGE_FINISHED)) break;
    if (forks) keep_spare(server);
  }
  drop_spare();
  return refusal;
}
