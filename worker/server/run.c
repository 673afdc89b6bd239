// Leads a worker through a plan. Steps that change nothing are cleared ahead and settled behind it;
// for every other step it waits, so that the guard, the attempt and the control see one state.
#include "run.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "../attempt/attempt.h"
#include "../attempt/stand_in.h"
#include "ledger.h"

#define BATCH 32
#define EXIT_GRACE_MS 2000
// For a launcher to remove its own files, once its worker has been told to die.
#define CLEAN_UP_GRACE_MS 1000
// A run that is about to end may outlive the keeper by this much.
#define ORPHAN_GRACE_MS 100

static bool in_step(const struct run *run, uint32_t index) {
  return kind_of(&run->plan->steps[index])->conduct & IN_STEP;
}

static uint32_t phase_of(const struct run *run) { return LOAD(run->child.exchange.progress->phase); }

static bool may_clear(const struct run *run) {
  uint32_t next = run->cleared;
  if (next >= run->plan->header->step_count) return false;
  // The host may have a lasting stand-in under another path, where the guard must not find it.
  if (run->child.streamed && next &&
      run->child.exchange.slots[next - 1].clearance.stand_in == STAND_IN_LASTING)
    return false;
  if (next == run->state->settled) return run->released || !in_step(run, next);
  return !in_step(run, next) && !in_step(run, next - 1);
}

// Gives whether there was anything to tell the worker.
static bool give_orders(struct run *run) {
  struct child *child = &run->child;
  struct pw_orders *orders = child->exchange.orders;
  // A launcher may still be changing the host's files while it sets the sandbox up.
  if (child->streamed && phase_of(run) < PW_PHASE_APPLIED) return false;
  uint32_t before = run->cleared;
  for (; run->cleared - before < BATCH && may_clear(run); run->cleared++) {
    struct pw_clearance *clearance = &child->exchange.slots[run->cleared].clearance;
    clear_step(run, run->cleared, &run->clearance);
    *clearance = run->clearance;
    tell_child(child, clearance, sizeof *clearance);
  }
  uint32_t count = run->plan->header->step_count;
  if (child->streamed && run->state->settled == count) run->cleared = count + 1;
  if (run->cleared == before && run->state->released == run->released) return false;
  STORE(orders->cleared, run->cleared);
  STORE(orders->released, run->state->released = run->released);
  tell_child(child, orders, offsetof(struct pw_orders, reserved));
  if (run->released) wake_child(child);
  return true;
}

// Gives whether it settled anything.
static bool collect_results(struct run *run, uint32_t most) {
  struct pw_run *state = run->state;
  uint32_t completed = LOAD(run->child.exchange.progress->completed);
  if (completed < state->settled || completed > run->cleared || completed > run->plan->header->step_count ||
      phase_of(run) > PW_PHASE_DONE) {
    state->end = PW_END_GARBAGE;
  }
  uint32_t before = state->settled;
  while (state->end != PW_END_GARBAGE && state->settled < completed && state->settled - before < most) {
    struct pw_result result = run->child.exchange.slots[state->settled].result;
    if (!settle_step(run, state->settled, &result)) state->end = PW_END_GARBAGE;
    if (state->end != PW_END_GARBAGE) state->settled++;
  }
  return state->settled != before;
}

static void hear_host(struct run *run) {
  unsigned char message = PW_MESSAGE_STOP;
  if (read(PW_FD_SOCKET, &message, 1) == 1 && message == PW_MESSAGE_RELEASE) {
    run->released = true;
  } else {
    run->stopping = true;
  }
}

static void await_event(struct run *run, bool block) {
  struct pollfd watched[CHILD_DESCRIPTORS + 2];
  struct pollfd *host = &watched[CHILD_DESCRIPTORS];
  struct pollfd *keeper = host + 1;
  int timeout = watch_child(&run->child, watched);
  *host = (struct pollfd){PW_FD_SOCKET, POLLIN, 0};
  *keeper = (struct pollfd){run->orphaned_at ? -1 : run->server->lifeline, POLLIN, 0};
  if (run->orphaned_at && timeout < 0) timeout = ORPHAN_GRACE_MS;
  wait_for(watched, CHILD_DESCRIPTORS + 2, block ? timeout : 0);
  attend_child(&run->child, watched);
  if (host->revents) hear_host(run);
  if (keeper->revents) run->orphaned_at = now_ms();
  if (run->orphaned_at && now_ms() - run->orphaned_at >= ORPHAN_GRACE_MS)
    run->state->end = PW_END_SERVER_FAILED;
}

static bool starts_processes(const struct plan *plan) {
  for (uint32_t i = 0; i < plan->header->step_count; i++) {
    if (plan->steps[i].kind == PW_KIND_EXEC || plan->steps[i].kind == PW_KIND_SYSCALL) return true;
  }
  return plan->header->executable.length;
}

static void lead_worker(struct run *run) {
  struct pw_run *state = run->state;
  struct child *child = &run->child;
  int64_t started = now_ms();
  bool owes_report = run->plan->header->flags & PW_PLAN_FLAG_REPORT_APPLIED && !run->released;
  for (bool awaits_ready = true; state->end == PW_END_RUNNING && !run->stopping && !child->stream.garbled;) {
    bool over = child_is_gone(child) || phase_of(run) == PW_PHASE_DONE;
    bool busy = !over && give_orders(run);
    busy |= collect_results(run, BATCH);
    if (awaits_ready && (child->rang || phase_of(run) >= PW_PHASE_READY)) {
      state->ready = now_ms() - started <= PW_READY_MS;
      awaits_ready = false;
    }
    if (over && !busy) return;
    if (owes_report && phase_of(run) == PW_PHASE_APPLIED) {
      owes_report = write(PW_FD_SOCKET, &(unsigned char){PW_MESSAGE_APPLIED}, 1) != 1;
    }
    if (!over || state->settled < run->cleared) await_event(run, !busy);
  }
}

static void describe_exit(struct run *run) {
  struct pw_run *state = run->state;
  const struct child *child = &run->child;
  const struct pw_progress *progress = child->exchange.progress;
  state->reaped = child->reaped;
  state->killed = child->killed;
  state->exit_code = child->reaped && WIFEXITED(child->status) ? WEXITSTATUS(child->status) : -1;
  state->signal = child->reaped && WIFSIGNALED(child->status) ? WTERMSIG(child->status) : 0;
  state->phase = phase_of(run);
  state->failure = progress->failure;
  state->failed_layer = progress->failed_layer;
  state->error = progress->error;
  if (state->phase > PW_PHASE_DONE || state->failure > PW_FAILURE_APPLY || child->stream.garbled ||
      (state->phase == PW_PHASE_DONE && state->settled < run->plan->header->step_count)) {
    state->end = PW_END_GARBAGE;
  }
}

// If a filter killed the worker in a probed call, that is the step's result, and a fresh worker goes on.
static bool settle_fatal_step(struct run *run) {
  struct pw_run *state = run->state;
  // A launcher passes a death by signal on as a shell does.
  bool by_filter = state->signal == SIGSYS || (run->child.streamed && state->exit_code == 128 + SIGSYS);
  // A profile may send SIGKILL. So may anyone, so the library also asks the rule before it believes this.
  bool by_profile = state->signal == SIGKILL && !run->child.killed &&
                    run->plan->header->flags & PW_PLAN_FLAG_POLICY_SIGNALS;
  uint32_t index = state->settled;
  if (!(by_filter || by_profile) || index >= run->cleared || index >= run->plan->header->step_count ||
      run->child.exchange.progress->in_call != index + 1) {
    return false;
  }
  struct pw_result result = {
      .seal = harness_cookie + index, .outcome = PW_OUTCOME_KILLED, .signal = by_profile ? SIGKILL : SIGSYS};
  if (!settle_step(run, index, &result)) return false;
  state->settled++;
  state->restarts++;
  return true;
}

static void use_one_worker(struct run *run) {
  struct pw_run *state = run->state;
  run->cleared = state->settled;
  state->released = false;
  state->error = start_child(run->server, run->plan, state->settled, &run->child);
  if (state->error) {
    state->end = PW_END_SPAWN_FAILED;
    return;
  }
  state->pid = run->child.process.pid;
  lead_worker(run);

  bool cut_short = run->stopping || state->end != PW_END_RUNNING || run->child.stream.garbled;
  bool finished = phase_of(run) == PW_PHASE_DONE;
  end_child(&run->child, !cut_short ? EXIT_GRACE_MS : run->child.stream.greeted ? CLEAN_UP_GRACE_MS : 0);
  if (starts_processes(run->plan)) state->processes_left |= !end_descendants();
  collect_results(run, UINT32_MAX);
  describe_exit(run);
  if (state->end != PW_END_RUNNING) return;
  if (finished || (state->phase == PW_PHASE_DONE && !run->stopping)) {
    state->end = PW_END_DONE;
  } else if (run->stopping) {
    state->end = PW_END_STOPPED;
  } else if (run->child.waited && state->phase == PW_PHASE_NONE) {
    // It died while it was idle, which is no fault of this run. The next one is fresh.
  } else if (!settle_fatal_step(run)) {
    state->end = PW_END_WORKER_GONE;
  }
}

static void keep_messages(struct run *run) {
  struct pw_run *state = run->state;
  size_t limit = run->plan->header->output_capacity;
  const struct stream *stream = &run->child.stream;
  const char *message = run->child.exchange.progress->message;
  if (state->failure) state->message = keep_output(run, message, strnlen(message, PW_MAX_MESSAGE), limit);
  state->launcher_stdout = keep_output(run, stream->noise.bytes, stream->noise.length, limit);
  state->launcher_stderr = keep_output(run, stream->error_text.bytes, stream->error_text.length, limit);
}

void carry_out(const struct server *server, const struct plan *plan) {
  static struct run run;
  memset(&run, 0, offsetof(struct run, clearance));
  run.server = server;
  run.plan = plan;
  run.state = (void *)(server->host_region + plan->header->plan_size);
  run.records = (void *)(run.state + 1);
  run.output = (void *)(run.records + plan->header->step_count);
  run.released = plan->header->flags & PW_PLAN_FLAG_RELEASED;
  *run.state = (struct pw_run){.end = PW_END_RUNNING, .exit_code = -1};
  harness_cookie = random_cookie();

  open_ledger(plan);
  if (!record_origins(&run)) run.state->end = PW_END_SERVER_FAILED;
  while (run.state->end == PW_END_RUNNING) use_one_worker(&run);
  keep_messages(&run);
  run.state->entries_left = close_ledger();
  free(run.origins);
}
