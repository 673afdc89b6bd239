// Leads a worker through a session. Steps that change nothing are cleared ahead and settled behind it;
// for every other step it waits, so that the guard, the attempt and the control see one state.
#include "session.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "created.h"

#define STEPS_AT_ONCE 32
#define EXIT_GRACE_MS 2000
// For a launcher to remove its own files, once its worker has been told to die.
#define CLEAN_UP_GRACE_MS 1000
// A session that is about to end may outlive the supervisor by this much.
#define ORPHAN_GRACE_MS 100

bool tell_host(enum pw_message message) { return write(PW_FD_SOCKET, &(unsigned char){message}, 1) == 1; }

static uint32_t get_phase(const struct session *session) { return LOAD(session->child.area->progress.phase); }

static uint32_t count_steps(const struct session *session) {
  return session->batch ? session->batch->step_count : session->status->settled;
}

static bool runs_alone(const struct session *session, uint32_t index) {
  const struct pw_step *step = &get_steps(session->batch)[index];
  return is_on_host(step) && has_property(step, PW_PROPERTY_CHANGES | PW_PROPERTY_SOCKET);
}

static bool may_clear(const struct session *session) {
  uint32_t next = session->cleared;
  if (next >= session->batch->step_count) return false;
  return next == session->status->settled || (!runs_alone(session, next) && !runs_alone(session, next - 1));
}

// Gives whether there was anything to tell the worker.
static bool give_orders(struct session *session) {
  struct child *child = &session->child;
  struct pw_orders *orders = &child->area->orders;
  // A launcher may still be changing the host's files while it sets the sandbox up.
  bool too_early = session->setup->launcher_argv.length && get_phase(session) < PW_PHASE_APPLIED;
  if (!session->batch || too_early) return false;
  bool is_new = child->batch != session->status->batch;
  if (is_new) copy_to_child(child, child->area->batch, session->batch, session->batch->size);
  child->batch = session->status->batch;
  uint32_t before = session->cleared;
  for (; session->cleared - before < STEPS_AT_ONCE && may_clear(session); session->cleared++) {
    clear_step(session, session->cleared);
    copy_to_child(child, &child->area->slots[session->cleared].clearance, &session->clearance,
                  sizeof session->clearance);
  }
  if (session->cleared == before && !is_new) return false;
  orders->batch_start = session->batch_start;
  STORE(orders->cleared, session->batch_start + session->cleared);
  STORE(orders->batch, child->batch);
  tell_child(child, orders, offsetof(struct pw_orders, reserved));
  wake_child(child);
  return true;
}

// Gives whether it settled anything.
static bool collect_results(struct session *session, uint32_t most) {
  struct pw_status *status = session->status;
  const struct pw_worker_area *area = session->child.area;
  uint32_t completed = LOAD(area->progress.completed) - session->batch_start;
  if (completed < status->settled || completed > session->cleared || get_phase(session) > PW_PHASE_DONE) {
    status->end = PW_END_GARBAGE;
  }
  uint32_t before = status->settled;
  while (status->end != PW_END_GARBAGE && status->settled < completed && status->settled - before < most) {
    struct pw_result result = area->slots[status->settled].result;
    if (!settle_step(session, status->settled, &result)) status->end = PW_END_GARBAGE;
    if (status->end != PW_END_GARBAGE) status->settled++;
  }
  if (LOAD(area->progress.batch) == status->batch) status->acknowledged = status->batch;
  return status->settled != before;
}

static void begin_batch(struct session *session) {
  struct pw_status *status = session->status;
  const struct pw_batch *batch = (const void *)session->area->batch;
  if (session->batch || check_batch(batch) || session->batch_start > UINT32_MAX - 2 * PW_BATCH_STEPS) {
    status->end = PW_END_SERVER_FAILED;
    return;
  }
  session->batch = batch;
  session->batch_start += status->settled;
  session->cleared = status->settled = status->output_used = 0;
  status->batch++;
  for (uint32_t i = 0; i < batch->step_count; i++) {
    session->has_forked |= has_property(&get_steps(batch)[i], PW_PROPERTY_FORKS);
  }
}

// The last batch is reported with the end of the session.
static void end_batch_if_settled(struct session *session) {
  const struct pw_status *status = session->status;
  if (!session->batch || session->batch->flags & PW_BATCH_FLAG_LAST || status->end != PW_END_RUNNING ||
      status->settled < session->batch->step_count ||
      LOAD(session->child.area->progress.batch) != status->batch) {
    return;
  }
  session->batch = NULL;
  session->status->phase = PW_PHASE_APPLIED;
  session->status->acknowledged = status->batch;
  session->stopping |= !tell_host(PW_MESSAGE_SETTLED);
}

static void hear_host(struct session *session) {
  unsigned char message = PW_MESSAGE_STOP;
  if (read(PW_FD_SOCKET, &message, 1) == 1 && message == PW_MESSAGE_BATCH) {
    begin_batch(session);
  } else {
    session->stopping = true;
  }
}

static void await_event(struct session *session, bool block) {
  struct pollfd watched[CHILD_DESCRIPTORS + 2];
  struct pollfd *host = &watched[CHILD_DESCRIPTORS];
  struct pollfd *supervisor = host + 1;
  set_child_idle(&session->child, !session->batch && session->status->batch);
  int timeout = watch_child(&session->child, watched);
  *host = (struct pollfd){PW_FD_SOCKET, POLLIN, 0};
  *supervisor = (struct pollfd){session->orphaned_at ? -1 : session->server->supervisor, POLLIN, 0};
  if (session->orphaned_at && timeout < 0) timeout = ORPHAN_GRACE_MS;
  wait_for(watched, CHILD_DESCRIPTORS + 2, block ? timeout : 0);
  attend_child(&session->child, watched);
  if (host->revents) hear_host(session);
  if (supervisor->revents) session->orphaned_at = now_ms();
  if (session->orphaned_at && now_ms() - session->orphaned_at >= ORPHAN_GRACE_MS) {
    session->status->end = PW_END_SERVER_FAILED;
  }
}

static void lead_worker(struct session *session) {
  struct pw_status *status = session->status;
  struct child *child = &session->child;
  int64_t started = now_ms();
  bool awaits_ready = true;
  while (status->end == PW_END_RUNNING && !session->stopping && !child->stream.garbled) {
    bool over = child_is_gone(child) || get_phase(session) == PW_PHASE_DONE;
    bool busy = !over && give_orders(session);
    busy |= collect_results(session, STEPS_AT_ONCE);
    if (awaits_ready && (child->has_spoken || get_phase(session) >= PW_PHASE_READY)) {
      status->ready = now_ms() - started <= PW_READY_MS;
      awaits_ready = false;
    }
    if (over && !busy) return;
    if (!over) end_batch_if_settled(session);
    if (!over || status->settled < session->cleared) await_event(session, !busy);
  }
}

static void describe_exit(struct session *session) {
  struct pw_status *status = session->status;
  const struct child *child = &session->child;
  const struct pw_progress *progress = &child->area->progress;
  status->reaped = child->reaped;
  status->killed = child->killed;
  status->exit_code = child->reaped && WIFEXITED(child->status) ? WEXITSTATUS(child->status) : -1;
  status->signal = child->reaped && WIFSIGNALED(child->status) ? WTERMSIG(child->status) : 0;
  status->phase = get_phase(session);
  status->failure = progress->failure;
  status->failed_layer = progress->failed_layer;
  status->error = progress->error;
  bool may_be_done =
      session->batch && session->batch->flags & PW_BATCH_FLAG_LAST && status->settled == count_steps(session);
  if (status->phase > PW_PHASE_DONE || status->failure > PW_FAILURE_APPLY || child->stream.garbled ||
      (status->phase == PW_PHASE_DONE && !may_be_done)) {
    status->end = PW_END_GARBAGE;
  }
}

// If a filter killed the worker in a probed call, that is the step's result, and a fresh worker goes on.
static bool settle_fatal_step(struct session *session) {
  struct pw_status *status = session->status;
  const struct pw_setup *setup = session->setup;
  // A launcher passes a death by signal on as a shell does.
  bool by_filter =
      status->signal == SIGSYS || (setup->launcher_argv.length && status->exit_code == 128 + SIGSYS);
  // A profile may send SIGKILL. So may anyone, so the library also asks the rule before it believes this.
  bool by_profile =
      status->signal == SIGKILL && !session->child.killed && setup->flags & PW_SETUP_FLAG_POLICY_SIGNALS;
  uint32_t number = session->batch_start + status->settled;
  if (!(by_filter || by_profile) || status->settled >= session->cleared ||
      session->child.area->progress.in_call != number + 1) {
    return false;
  }
  struct pw_result result = {
      .seal = harness_cookie + number, .outcome = PW_OUTCOME_KILLED, .signal = by_profile ? SIGKILL : SIGSYS};
  if (!settle_step(session, status->settled, &result)) return false;
  status->settled++;
  status->restarts++;
  return true;
}

static void use_one_worker(struct session *session) {
  struct pw_status *status = session->status;
  struct child *child = &session->child;
  session->cleared = status->settled;
  status->error = start_child(session->server, session->batch_start + status->settled, child);
  if (status->error) {
    status->end = PW_END_SPAWN_FAILED;
    return;
  }
  status->pid = child->process.pid;
  lead_worker(session);

  bool cut_short = session->stopping || status->end != PW_END_RUNNING || child->stream.garbled;
  bool finished = get_phase(session) == PW_PHASE_DONE;
  end_child(child, !cut_short ? EXIT_GRACE_MS : child->stream.greeted ? CLEAN_UP_GRACE_MS : 0);
  if (session->has_forked) status->processes_left |= !end_descendants();
  collect_results(session, UINT32_MAX);
  describe_exit(session);
  if (status->end != PW_END_RUNNING) return;
  if (finished || (status->phase == PW_PHASE_DONE && !session->stopping)) {
    status->end = PW_END_DONE;
  } else if (session->stopping) {
    status->end = PW_END_STOPPED;
  } else if (child->waited && status->phase == PW_PHASE_NONE) {
    // It died while it was idle, which is no fault of this session. The next one is fresh.
  } else if (!settle_fatal_step(session)) {
    status->end = PW_END_WORKER_GONE;
  }
}

static void keep_messages(struct session *session) {
  struct pw_status *status = session->status;
  const struct stream *stream = &session->child.stream;
  const char *message = session->child.area->progress.message;
  if (status->failure) {
    status->message = keep_output(session, message, strnlen(message, PW_MAX_MESSAGE), PW_OUTPUT_BYTES);
  }
  status->launcher_stdout = keep_output(session, stream->noise.bytes, stream->noise.length, PW_OUTPUT_BYTES);
  status->launcher_stderr =
      keep_output(session, stream->error_text.bytes, stream->error_text.length, PW_OUTPUT_BYTES);
}

void serve_session(const struct server *server) {
  static struct session session;
  memset(&session, 0, offsetof(struct session, clearance));
  session.server = server;
  session.setup = (const void *)server->host_region;
  session.area = (void *)(server->host_region + session.setup->area_offset);
  session.status = &session.area->status;
  session.has_forked = session.setup->executable.length;
  *session.status = (struct pw_status){.end = PW_END_RUNNING, .exit_code = -1};
  harness_cookie = random_cookie();

  set_mutable_roots(session.setup);
  while (session.status->end == PW_END_RUNNING) use_one_worker(&session);
  keep_messages(&session);
  session.status->entries_left = remove_created();
}
