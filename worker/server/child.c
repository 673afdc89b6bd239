#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../apply/apply.h"
#include "../worker.h"
#include "ledger.h"

#define POLL_MS 1
// A launcher may exit and leave the worker running, but the worker must then show up this soon.
#define ORPHAN_MS 1000
#define WARM_BYTES 65536

static const struct child NO_CHILD = {.process.watch = -1, .bell = {-1, -1}};
static struct child spare;

static void close_child(struct child *child) {
  shut(&child->process.watch);
  shut(&child->bell[0]);
  shut(&child->bell[1]);
}

static _Noreturn void await_plan(const struct server *server, int bell, pid_t parent) {
  signal_when_orphaned(SIGKILL);
  munmap(server->host_region, server->region_size);
  unmap_ledger();
  if (getppid() != parent || dup2(bell, PW_FD_SOCKET) < 0) leave(PW_EXIT_HOST_GONE);
  close(PW_FD_REGION);
  close_from(PW_FD_SOCKET + 1);
  fcntl(PW_FD_SOCKET, F_SETFD, FD_CLOEXEC);
  // Faulting these pages in now spares the run.
  for (size_t at = 0; at < WARM_BYTES && at < server->region_size; at += 4096) {
    (void)*(volatile char *)(server->worker_region + at);
  }
  char start;
  if (read(PW_FD_SOCKET, &start, 1) != 1) leave(PW_EXIT_HOST_GONE);
  struct channel channel;
  enum pw_exit refusal = open_shared(&channel, server->worker_region, server->region_size, PW_FD_SOCKET);
  if (refusal) leave(refusal);
  work(&channel);
}

void keep_spare(const struct server *server) {
  if (spare.process.pid > 0 || !worker_can_fork) return;
  spare = NO_CHILD;
  if (make_socket_pair(spare.bell) != 0) return;
  pid_t parent = getpid();
  spare.process.pid = fork();
  if (spare.process.pid == 0) await_plan(server, spare.bell[1], parent);
  if (spare.process.pid > 0) {
    spare.process.watch = watch_process(spare.process.pid);
  } else {
    close_child(&spare);
  }
}

void drop_spare(void) {
  if (spare.process.pid > 0) end_child(&spare, 0);
  spare.process.pid = 0;
}

static int take_spare(const struct server *server, struct child *child) {
  child->waited = spare.process.pid > 0;
  keep_spare(server);
  if (spare.process.pid <= 0) return errno ? errno : EAGAIN;
  child->process = spare.process;
  memcpy(child->bell, spare.bell, sizeof child->bell);
  spare.process.pid = 0;
  wake_child(child);
  return 0;
}

static int start(const struct program *program, struct child *child) {
  if (start_program(program, &child->process) == PW_OUTCOME_OK) return 0;
  return child->process.error ? child->process.error : EPERM;
}

static int spawn_worker(const struct server *server, const char *path, struct child *child) {
  if (make_socket_pair(child->bell) != 0) return errno;
  struct program program = {
      .path = path,
      .argv = (char *[]){(char *)path, "--worker", NULL},
      .envp = (char *[]){NULL},
      .cwd = "",
      .descriptors = {-1, -1, -1, [PW_FD_REGION] = server->worker_file, [PW_FD_SOCKET] = child->bell[1]},
  };
  return start(&program, child);
}

static const struct plan *launched_plan;

static int restrict_launcher(void) {
  const struct pw_header *header = launched_plan->header;
  struct layers layers = {.plan = launched_plan, 0, header->outer_layer_count};
  struct pw_progress progress;
  if (header->flags & PW_PLAN_FLAG_SET_UMASK) umask((mode_t)header->umask);
  return prepare_layers(&layers, &progress) && apply_layers(&layers, &progress) ? 0 : progress.error;
}

static char **list_of(const struct plan *plan, struct pw_span list) {
  size_t count = 0;
  char **items = malloc((list.length + 1) * sizeof *items);
  if (items) split_list(plan, list, items, &count, list.length);
  return items;
}

static int launch(const struct plan *plan, struct child *child) {
  const struct pw_header *header = plan->header;
  struct program program = {
      .path = text_of(plan, header->executable),
      .argv = list_of(plan, header->launcher_argv),
      .envp = list_of(plan, header->launcher_env),
      .cwd = text_of(plan, header->launcher_cwd),
      .descriptors = {-1, -1, -1, -1, -1},
      .own_group = true,
      .before_exec = restrict_launcher,
  };
  launched_plan = plan;
  child->streamed = true;
  int error = open_stream(&child->stream, &child->exchange, program.descriptors);
  if (!error) error = program.argv && program.envp ? start(&program, child) : ENOMEM;
  for (int i = 0; i < 3; i++) shut(&program.descriptors[i]);
  free(program.argv);
  free(program.envp);
  if (error) close_stream(&child->stream);
  return error;
}

int start_child(const struct server *server, const struct plan *plan, uint32_t first_step,
                struct child *child) {
  const struct pw_header *header = plan->header;
  *child = NO_CHILD;
  child->exchange = exchange_at(server->worker_region, header);
  if (!first_step) memcpy(server->worker_region, header, header->plan_size);
  ((struct pw_header *)server->worker_region)->cookie = harness_cookie;
  *child->exchange.progress = (struct pw_progress){.completed = first_step};
  *child->exchange.orders = (struct pw_orders){.first_step = first_step, .cleared = first_step};

  if (header->executable.length) drop_spare();
  int error = header->launcher_argv.length ? launch(plan, child)
              : header->executable.length  ? spawn_worker(server, text_of(plan, header->executable), child)
                                           : take_spare(server, child);
  if (error) close_child(child);
  return error;
}

void tell_child(struct child *child, const void *bytes, size_t length) {
  if (child->streamed) queue_frame(&child->stream, bytes, length);
}

void wake_child(struct child *child) {
  if (child->streamed) {
    send_queued(&child->stream);
  } else if (worker_can_signal) {
    // If the socket is full, the worker has plenty to wake it.
    send(child->bell[0], "", 1, MSG_DONTWAIT);
  }
}

int watch_child(const struct child *child, struct pollfd watched[CHILD_DESCRIPTORS]) {
  watched[0] = (struct pollfd){child->reaped ? -1 : child->process.watch, POLLIN, 0};
  watched[1] = (struct pollfd){child->bell[0], POLLIN, 0};
  watched[2] = watched[3] = (struct pollfd){-1, 0, 0};
  if (child->streamed) watch_stream(&child->stream, watched + 1);
  if (child->reaped) return child->stream.greeted ? -1 : ORPHAN_MS / 10;
  return child->process.watch < 0 ? POLL_MS : -1;
}

void attend_child(struct child *child, const struct pollfd watched[CHILD_DESCRIPTORS]) {
  if (!child->reaped && (watched[0].revents || child->process.watch < 0)) {
    child->reaped = waitpid(child->process.pid, &child->status, WNOHANG) > 0;
    if (child->reaped && child->streamed) child->stream.orphaned_at = now_ms();
  }
  if (child->streamed) {
    pump_stream(&child->stream, watched + 1);
  } else if (watched[1].revents) {
    char bytes[512];
    child->rang |= recv(child->bell[0], bytes, sizeof bytes, MSG_DONTWAIT) > 0;
  }
}

bool child_is_gone(const struct child *child) {
  if (!child->streamed) return child->reaped;
  return child->stream.from_worker < 0 ||
         (child->reaped && !child->stream.greeted && now_ms() - child->stream.orphaned_at > ORPHAN_MS);
}

void end_child(struct child *child, int grace_ms) {
  if (child->streamed) end_input(&child->stream);
  for (int64_t end = child->reaped ? 0 : now_ms() + grace_ms; !child->reaped && grace_ms > 0;) {
    struct pollfd watched[CHILD_DESCRIPTORS];
    int timeout = watch_child(child, watched);
    wait_for(watched, CHILD_DESCRIPTORS, timeout < 0 ? grace_ms : timeout);
    attend_child(child, watched);
    grace_ms = (int)(end - now_ms());
  }
  if (child->streamed) end_stray_group(child->process.pid);
  if (!child->reaped) {
    // A launcher that has become another user cannot be killed, so it must not be waited for.
    child->killed = kill(child->process.pid, SIGKILL) == 0;
    child->reaped = child->killed && waitpid(child->process.pid, &child->status, 0) > 0;
  }
  if (child->streamed) close_stream(&child->stream);
  close_child(child);
}
