// Makes one attempt. The worker calls this under the policy; the server calls it without, as the control.
#pragma once

#include <errno.h>

#include "../channel.h"

struct attempt {
  const struct pw_batch *batch;
  const struct pw_step *step;
  uint32_t number;     // Of the step, in the session.
  const char *target;  // The step's two texts, as this side spells them.
  const char *second;
  struct pw_clearance *clearance;
  struct pw_result *result;
  struct channel *channel;  // NULL in the server.
  bool observe;             // Whether to record which object was reached.
};

// A row of PW_KINDS.
struct kind {
  void (*attempt)(struct attempt *attempt);
  void (*ask)(struct attempt *attempt);
  enum pw_guard guard;
  enum pw_control control;
  unsigned properties;
};

#define DECLARE_KIND(name, make, ask, ...) void make(struct attempt *), ask(struct attempt *);
PW_KINDS(DECLARE_KIND)

const struct kind *get_kind(const struct pw_step *step);
// Makes the attempt or, if the step says so, only asks.
void make_attempt(struct attempt *attempt);

static inline bool has_property(const struct pw_step *step, enum pw_property property) {
  return get_kind(step)->properties & property;
}

bool adds_entry(const struct pw_step *step);
bool has_two_paths(const struct pw_step *step);

// Brackets a call that the policy is to judge, records its outcome, and gives its value.
#define PROBE(attempt, call) (begin_call(attempt), end_call(attempt, call))
void begin_call(struct attempt *attempt);
long end_call(struct attempt *attempt, long value);
// For a probed call that gives a descriptor. Gives -1 if it failed.
int opened(struct attempt *attempt, long value);
void conclude(struct attempt *attempt, enum pw_outcome outcome, int error);
