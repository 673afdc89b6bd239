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
#include "created.h"

#define POLL_MS 1
// A launcher may exit and leave the worker running, but the worker must then show up this soon.
#define ORPHAN_MS 1000
// How long a worker that spins is left to, between two batches.
#define SPIN_IDLE_MS 20

static const struct child NO_CHILD = {.process.watch = -1, .wakeup = {-1, -1}};
static struct child spare;

static void close_child(struct child *child) {
  shut(&child->process.watch);
  shut(&child->wakeup[0]);
  shut(&child->wakeup[1]);
}

static _Noreturn void await_setup(const struct server *server, int wakeup, pid_t parent) {
  signal_when_orphaned(SIGKILL);
  munmap(server->host_region, server->region_size);
  unmap_created();
  if (getppid() != parent || dup2(wakeup, PW_FD_SOCKET) < 0) leave(PW_EXIT_HOST_GONE);
  close(PW_FD_REGION);
  close_from(PW_FD_SOCKET + 1);
  fcntl(PW_FD_SOCKET, F_SETFD, FD_CLOEXEC);
  block_signals();
  // Faulting these pages in now spares the session.
  const struct pw_worker_area *area = (const void *)(server->worker_region + PW_AREA_ALIGNMENT);
  const volatile char *pages[] = {server->worker_region, (const char *)area, area->batch};
  for (size_t i = 0; i < sizeof pages / sizeof *pages; i++) (void)*pages[i];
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
  if (make_socket_pair(spare.wakeup) != 0) return;
  pid_t parent = getpid();
  spare.process.pid = fork();
  if (spare.process.pid == 0) await_setup(server, spare.wakeup[1], parent);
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
  memcpy(child->wakeup, spare.wakeup, sizeof child->wakeup);
  spare.process.pid = 0;
  wake_child(child);
  return 0;
}

static int start(const struct program *program, struct child *child) {
  if (start_program(program, &child->process) == PW_OUTCOME_OK) return 0;
  return child->process.error ? child->process.error : EPERM;
}

static int spawn_worker(const struct server *server, const char *path, struct child *child) {
  if (make_socket_pair(child->wakeup) != 0) return errno;
  struct program program = {
      .path = path,
      .argv = (char *[]){(char *)path, "--worker", NULL},
      .envp = (char *[]){NULL},
      .cwd = "",
      .descriptors = {-1, -1, -1, [PW_FD_REGION] = server->worker_file, [PW_FD_SOCKET] = child->wakeup[1]},
  };
  return start(&program, child);
}

static const struct pw_setup *launched_setup;

static int restrict_launcher(void) {
  struct layers layers = {.setup = launched_setup, 0, launched_setup->outer_layer_count};
  struct pw_progress progress;
  umask((mode_t)launched_setup->launcher_umask);
  return prepare_layers(&layers, &progress) && apply_layers(&layers, &progress) ? 0 : progress.error;
}

static char **copy_list(const struct pw_setup *setup, struct pw_span list) {
  size_t count = 0;
  char **items = malloc((list.length + 1) * sizeof *items);
  if (items) split_list(setup, list, items, &count, list.length);
  return items;
}

static int launch(const struct pw_setup *setup, struct child *child) {
  struct program program = {
      .path = get_text(setup, setup->executable),
      .argv = copy_list(setup, setup->launcher_argv),
      .envp = copy_list(setup, setup->launcher_env),
      .cwd = get_text(setup, setup->launcher_cwd),
      .descriptors = {-1, -1, -1, -1, -1},
      .own_group = true,
      .before_exec = restrict_launcher,
  };
  launched_setup = setup;
  child->streamed = true;
  int error = open_stream(&child->stream, setup, program.descriptors);
  if (!error) error = program.argv && program.envp ? start(&program, child) : ENOMEM;
  for (int i = 0; i < 3; i++) shut(&program.descriptors[i]);
  free(program.argv);
  free(program.envp);
  if (error) close_stream(&child->stream);
  return error;
}

int start_child(const struct server *server, uint32_t first_step, struct child *child) {
  const struct pw_setup *setup = (const void *)server->host_region;
  *child = NO_CHILD;
  child->area = (void *)(server->worker_region + setup->area_offset);
  // An earlier worker may have written anything there.
  struct pw_setup *copy = memcpy(server->worker_region, setup, setup->size);
  copy->cookie = harness_cookie;
  child->area->progress = (struct pw_progress){.completed = first_step};
  child->area->orders = (struct pw_orders){.first_step = first_step, .cleared = first_step};

  if (setup->executable.length) drop_spare();
  int error = setup->launcher_argv.length ? launch(copy, child)
              : setup->executable.length  ? spawn_worker(server, get_text(setup, setup->executable), child)
                                          : take_spare(server, child);
  if (error) close_child(child);
  return error;
}

void copy_to_child(struct child *child, void *destination, const void *bytes, size_t length) {
  tell_child(child, memcpy(destination, bytes, length), length);
}

void set_child_idle(struct child *child, bool idle) {
  if (worker_can_signal || child->streamed) return;
  if (!idle || !child->idle_since) child->idle_since = idle ? now_ms() : 0;
  bool stops = idle && now_ms() - child->idle_since >= SPIN_IDLE_MS;
  if (stops != child->stopped && !child->reaped) kill(child->process.pid, stops ? SIGSTOP : SIGCONT);
  child->stopped = stops;
}

void tell_child(struct child *child, const void *bytes, size_t length) {
  if (child->streamed) queue_frame(&child->stream, bytes, length);
}

void wake_child(struct child *child) {
  if (child->streamed) {
    send_queued(&child->stream);
  } else if (worker_can_signal) {
    // If the socket is full, the worker has plenty to wake it.
    send(child->wakeup[0], "", 1, MSG_DONTWAIT);
  }
}

int watch_child(const struct child *child, struct pollfd watched[CHILD_DESCRIPTORS]) {
  watched[0] = (struct pollfd){child->reaped ? -1 : child->process.watch, POLLIN, 0};
  watched[1] = (struct pollfd){child->wakeup[0], POLLIN, 0};
  watched[2] = watched[3] = (struct pollfd){-1, 0, 0};
  if (child->streamed) watch_stream(&child->stream, watched + 1);
  if (child->reaped) return child->stream.greeted ? -1 : ORPHAN_MS / 10;
  return child->process.watch < 0 && !child->stopped ? POLL_MS : -1;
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
    child->has_spoken |= recv(child->wakeup[0], bytes, sizeof bytes, MSG_DONTWAIT) > 0;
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
