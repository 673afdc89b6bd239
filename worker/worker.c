// The life of a worker. Once the policy is applied, it allocates nothing and can report by memory alone.
#include "worker.h"

#include <signal.h>
#include <sys/stat.h>

#include "apply/apply.h"
#include "apply/seatbelt.h"
#include "attempt/attempt.h"
#include "attempt/stand_in.h"
#include "platform.h"

// The server takes controls behind a worker that is still busy, if it hears of progress this often.
#define STEPS_PER_RING 32

void harden(void) {
  // With SIGSYS blocked, only a seccomp filter can kill by it, so no `kill` can pose as a denial.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGSYS);
  sigaddset(&blocked, SIGPIPE);
  sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static void enter(struct channel *channel, enum pw_phase phase) {
  STORE(channel->exchange.progress->phase, phase);
  publish_progress(channel);
}

static _Noreturn void give_up(struct channel *channel) {
  publish(channel, channel->exchange.progress, sizeof *channel->exchange.progress);
  flush(channel);
  leave(PW_EXIT_POLICY);
}

static void take_step(struct channel *channel, uint32_t index) {
  struct pw_slot *slot = &channel->exchange.slots[index];
  struct attempt attempt = {
      .plan = &channel->plan,
      .index = index,
      .clearance = &slot->clearance,
      .result = &slot->result,
      .channel = channel,
      .observe = channel->streamed,
  };
  slot->result = (struct pw_result){.seal = harness_cookie + index};
  if (slot->clearance.go && (!channel->streamed || safe_in_here(&attempt))) make_attempt(&attempt);
  publish(channel, &slot->result, sizeof slot->result);
  STORE(channel->exchange.progress->completed, index + 1);
  publish_progress(channel);
}

static void take_steps(struct channel *channel) {
  const struct pw_orders *orders = channel->exchange.orders;
  uint32_t first = orders->first_step;
  uint32_t count = channel->plan.header->step_count;
  if (channel->streamed) channel->on_hangup = abandon_stand_ins;
  for (uint32_t index = first; index < count; index++) {
    await_above(channel, &orders->cleared, index);
    take_step(channel, index);
    if (channel->streamed) await_settlement(channel, index);
    if (index % STEPS_PER_RING == STEPS_PER_RING - 1) ring(channel);
  }
  if (channel->streamed) {
    await_above(channel, &orders->cleared, count);
    remove_stand_ins(channel, first);
  }
}

_Noreturn void work(struct channel *channel) {
  const struct pw_header *header = channel->plan.header;
  struct pw_progress *progress = channel->exchange.progress;
  STORE(progress->completed, channel->exchange.orders->first_step);
  enter(channel, PW_PHASE_STARTED);
  flush(channel);

  struct layers layers = {.plan = &channel->plan, header->outer_layer_count, header->layer_count};
  if (header->flags & PW_PLAN_FLAG_SET_UMASK && !channel->streamed) umask((mode_t)header->umask);
  if (!prepare_layers(&layers, progress)) give_up(channel);
  if (header->pre_ready_hang_ms) pause_worker(channel, header->pre_ready_hang_ms);
  enter(channel, PW_PHASE_READY);
  ring(channel);

  if (policy_signals(&channel->plan)) hold_signals();
  if (!apply_layers(&layers, progress)) give_up(channel);
  if (!worker_can_signal) channel->bell = -1;
  enter(channel, PW_PHASE_APPLIED);
  await_above(channel, &channel->exchange.orders->released, 0);
  enter(channel, PW_PHASE_RELEASED);
  take_steps(channel);

  if (header->post_apply_hang_ms || header->post_apply_kill_signal) ring(channel);
  if (header->post_apply_hang_ms) pause_worker(channel, header->post_apply_hang_ms);
  if (header->post_apply_kill_signal) raise_unblocked((int)header->post_apply_kill_signal);
  enter(channel, PW_PHASE_DONE);
  flush(channel);
  leave(PW_EXIT_DONE);
}
