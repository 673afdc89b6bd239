#include "attempt.h"

#include "../apply/seatbelt.h"

// The table names properties without their prefix.
enum {
  NONE = PW_PROPERTY_NONE,
  PATH = PW_PROPERTY_PATH,
  FOLLOWS = PW_PROPERTY_FOLLOWS,
  CHANGES = PW_PROPERTY_CHANGES,
  SOCKET = PW_PROPERTY_SOCKET,
  FORKS = PW_PROPERTY_FORKS,
};

#define DEFINE_KIND(name, make, ask, guard, control, properties) \
  {make, ask, PW_GUARD_##guard, PW_CONTROL_##control, properties},
static const struct kind KINDS[] = {PW_KINDS(DEFINE_KIND)};

const struct kind *get_kind(const struct pw_step *step) {
  return &KINDS[step->kind < sizeof KINDS / sizeof *KINDS ? step->kind : PW_KIND_NONE];
}

void make_attempt(struct attempt *attempt) {
  const struct kind *kind = get_kind(attempt->step);
  (attempt->step->flags & PW_STEP_FLAG_ASK ? kind->ask : kind->attempt)(attempt);
}

void attempt_unsupported(struct attempt *attempt) { conclude(attempt, PW_OUTCOME_UNSUPPORTED, 0); }

bool adds_entry(const struct pw_step *step) {
  enum pw_guard guard = get_kind(step)->guard;
  return guard == PW_GUARD_CREATE || guard == PW_GUARD_ADD || guard == PW_GUARD_LINK;
}

bool has_two_paths(const struct pw_step *step) {
  enum pw_guard guard = get_kind(step)->guard;
  return guard == PW_GUARD_LINK || guard == PW_GUARD_RENAME;
}

// If the worker dies now, the server must know whether it was in the probed call.
static void mark_call(struct attempt *attempt, uint32_t mark) {
  if (!attempt->channel) return;
  STORE(attempt->channel->area->progress.in_call, mark);
  publish_progress(attempt->channel);
  flush(attempt->channel);
}

static int take_signal(const struct attempt *attempt) {
  return attempt->channel && policy_signals(attempt->channel->setup) ? take_held_signal() : 0;
}

void begin_call(struct attempt *attempt) {
  // What came before the call was not sent for it.
  take_signal(attempt);
  mark_call(attempt, attempt->number + 1);
}

long end_call(struct attempt *attempt, long value) {
  conclude(attempt, value < 0 ? PW_OUTCOME_FAILED : PW_OUTCOME_OK, value < 0 ? errno : 0);
  mark_call(attempt, 0);
  if (value < 0) attempt->result->signal = take_signal(attempt);
  return value;
}

int opened(struct attempt *attempt, long value) {
  // Standard input is open, so 0 is no new descriptor: it is a filter's "errno 0".
  if (value == 0) conclude(attempt, PW_OUTCOME_FAILED, 0);
  return value > 0 ? (int)value : -1;
}

void conclude(struct attempt *attempt, enum pw_outcome outcome, int error) {
  attempt->result->outcome = outcome;
  attempt->result->error = error;
}
