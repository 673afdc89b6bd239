// Makes one attempt. The worker calls this under the policy; the server calls it without, as the control.
#pragma once

#include <errno.h>

#include "../channel.h"

struct attempt {
  const struct plan *plan;
  uint32_t index;
  const struct pw_clearance *clearance;
  struct pw_result *result;
  struct channel *channel;  // NULL for a control.
  bool observe;             // Whether to record which object was reached.
};

enum conduct {
  OPENS = 1,     // It opens the target, which may disturb a FIFO or a device.
  FOLLOWS = 2,   // It follows a link in the last component.
  ADDS = 4,      // It may add an entry.
  ALTERS = 8,    // It removes or changes what is there.
  IN_STEP = 16,  // Nothing else may happen between its guard, itself and its control.
  NO_PATH = 32,
};

struct kind {
  void (*attempt)(struct attempt *attempt);
  unsigned conduct;
};

const struct kind *kind_of(const struct pw_step *step);
void make_attempt(struct attempt *attempt);

static inline const struct pw_step *step_of(const struct attempt *attempt) {
  return &attempt->plan->steps[attempt->index];
}

static inline const char *target_of(const struct attempt *attempt) {
  return text_of(attempt->plan, step_of(attempt)->target);
}

static inline const char *second_of(const struct attempt *attempt) {
  return text_of(attempt->plan, step_of(attempt)->second);
}

// The path at which a step adds its entry.
const char *new_name(const struct plan *plan, const struct pw_step *step);

// Brackets a call that the policy is to judge, records its outcome, and gives its value.
#define PROBE(attempt, call) (begin_call(attempt), end_call(attempt, call))
void begin_call(struct attempt *attempt);
long end_call(struct attempt *attempt, long value);
// For a probed call that gives a descriptor. Gives -1 if it failed.
int opened(struct attempt *attempt, long value);
void conclude(struct attempt *attempt, enum pw_outcome outcome, int error);

void attempt_open(struct attempt *attempt);
void attempt_access(struct attempt *attempt);
void attempt_change(struct attempt *attempt);
void attempt_exec(struct attempt *attempt);
void attempt_signal(struct attempt *attempt);
void attempt_socket(struct attempt *attempt);
// Each platform has its own of these.
void attempt_syscall(struct attempt *attempt);
void attempt_sysctl(struct attempt *attempt);
void attempt_mach_lookup(struct attempt *attempt);
void attempt_unsupported(struct attempt *attempt);
