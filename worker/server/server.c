#include "server.h"

#include <sys/mman.h>

#include "../platform.h"
#include "child.h"
#include "run.h"

// False once the host or the keeper is gone.
static bool await_start(const struct server *server) {
  // A release or a stop that came too late for its run is dropped here.
  for (unsigned char message = 0; message != PW_MESSAGE_START;) {
    struct pollfd watched[2] = {{PW_FD_SOCKET, POLLIN, 0}, {server->lifeline, POLLIN, 0}};
    if (wait_for(watched, 2, -1) <= 0) continue;
    if (watched[1].revents || read(PW_FD_SOCKET, &message, 1) != 1) return false;
  }
  return true;
}

static enum pw_exit check_plan(const struct server *server, struct plan *plan) {
  enum pw_exit refusal = open_plan(server->host_region, server->region_size, plan);
  if (refusal) return refusal;
  bool fits = steps_fit(plan) && plan->header->output_capacity >= PW_RUN_OUTPUT &&
              host_region_size(plan->header) <= server->region_size &&
              worker_region_size(plan->header) <= server->region_size;
  return fits ? PW_EXIT_DONE : PW_EXIT_BAD_SIZE;
}

int serve(struct server *server) {
  adopt_orphans();
  server->worker_file = make_shared_file(server->region_size);
  server->worker_region =
      mmap(NULL, server->region_size, PROT_READ | PROT_WRITE, MAP_SHARED, server->worker_file, 0);
  if (server->worker_region == MAP_FAILED) return PW_EXIT_NO_REGION;

  enum pw_exit refusal = PW_EXIT_DONE;
  struct plan plan;
  while (await_start(server) && !(refusal = check_plan(server, &plan))) {
    carry_out(server, &plan);
    if (write(PW_FD_SOCKET, &(unsigned char){PW_MESSAGE_FINISHED}, 1) != 1) break;
    if (!plan.header->executable.length) keep_spare(server);
  }
  drop_spare();
  return refusal;
}
