// The life of a worker. Once the policy is applied, it allocates nothing and can report by memory alone.
#include "worker.h"

#include <signal.h>
#include <sys/stat.h>

#include "apply/apply.h"
#include "apply/seatbelt.h"
#include "attempt/attempt.h"
#include "attempt/own_files.h"
#include "platform.h"

// The server takes controls behind a worker that is still busy, if it hears of progress this often.
#define STEPS_PER_WAKEUP 32

void block_signals(void) {
  // With SIGSYS blocked, only a seccomp filter can kill by it, so no `kill` can pose as a denial.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGSYS);
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static void enter(struct channel *channel, enum pw_phase phase) {
  STORE(channel->area->progress.phase, phase);
  publish_progress(channel);
}

static _Noreturn void give_up(struct channel *channel) {
  publish(channel, &channel->area->progress, sizeof channel->area->progress);
  flush(channel);
  leave(PW_EXIT_POLICY);
}

static void take_step(struct channel *channel, uint32_t index, uint32_t number) {
  const struct pw_batch *batch = (const void *)channel->area->batch;
  const struct pw_step *step = &get_steps(batch)[index];
  struct pw_slot *slot = &channel->area->slots[index];
  bool own_files = channel->setup->flags & PW_SETUP_FLAG_OWN_FILES || step->flags & PW_STEP_FLAG_NO_HOST_PATH;
  struct attempt attempt = {
      .batch = batch,
      .step = step,
      .number = number,
      .target = get_text(batch, step->target),
      .second = get_text(batch, step->second),
      .clearance = &slot->clearance,
      .result = &slot->result,
      .channel = channel,
      .observe = own_files,
  };
  slot->result = (struct pw_result){.seal = harness_cookie + number};
  probe_cookie = step->flags & PW_STEP_FLAG_UNFILTERED ? harness_cookie : 0;
  if (slot->clearance.go) (own_files ? attempt_on_own_files : make_attempt)(&attempt);
  publish(channel, &slot->result, sizeof slot->result);
  STORE(channel->area->progress.completed, number + 1);
  publish_progress(channel);
}

// Gives whether it was the last one.
static bool take_batch(struct channel *channel) {
  const struct pw_orders *orders = &channel->area->orders;
  struct pw_progress *progress = &channel->area->progress;
  await_above(channel, &orders->batch, progress->batch);
  enum pw_exit refusal = check_batch((const void *)channel->area->batch);
  if (refusal) leave(refusal);
  // The server writes the next batch as soon as this one is acknowledged and completed.
  struct pw_batch batch = *(const struct pw_batch *)channel->area->batch;
  uint32_t start = orders->batch_start;
  uint32_t first = progress->completed;
  if (batch.flags & PW_BATCH_FLAG_SET_UMASK) OWN(umask, (mode_t)batch.umask);
  channel->output_used = 0;
  STORE(progress->batch, orders->batch);
  publish_progress(channel);

  for (uint32_t number = first; number < start + batch.step_count; number++) {
    await_above(channel, &orders->cleared, number);
    take_step(channel, number - start, number);
    if (number % STEPS_PER_WAKEUP == STEPS_PER_WAKEUP - 1) wake_server(channel);
  }
  return batch.flags & PW_BATCH_FLAG_LAST;
}

_Noreturn void work(struct channel *channel) {
  const struct pw_setup *setup = channel->setup;
  struct pw_progress *progress = &channel->area->progress;
  STORE(progress->completed, channel->area->orders.first_step);
  enter(channel, PW_PHASE_STARTED);
  flush(channel);

  struct layers layers = {.setup = setup, setup->outer_layer_count, setup->layer_count};
  if (!prepare_layers(&layers, progress)) give_up(channel);
  if (setup->pre_ready_hang_ms) pause_worker(channel, setup->pre_ready_hang_ms);
  enter(channel, PW_PHASE_READY);
  wake_server(channel);

  if (policy_signals(setup)) hold_signals();
  if (!apply_layers(&layers, progress)) give_up(channel);
  if (!worker_can_signal) channel->wakeup = -1;
  enter(channel, PW_PHASE_APPLIED);
  while (!take_batch(channel)) continue;

  if (setup->post_apply_hang_ms || setup->post_apply_kill_signal) wake_server(channel);
  if (setup->post_apply_hang_ms) pause_worker(channel, setup->post_apply_hang_ms);
  if (setup->post_apply_kill_signal) raise_unblocked((int)setup->post_apply_kill_signal);
  enter(channel, PW_PHASE_DONE);
  flush(channel);
  leave(PW_EXIT_DONE);
}
