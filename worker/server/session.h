// One session, as the server sees it.
#pragma once

#include "../attempt/attempt.h"
#include "../locate.h"
#include "child.h"

struct session {
  const struct server *server;
  const struct pw_setup *setup;
  const struct pw_batch *batch;  // NULL between batches.
  struct pw_status *status;
  struct pw_host_area *area;
  struct child child;
  uint32_t batch_start;  // The number of the batch's first step.
  uint32_t cleared;      // How many of its steps have a clearance.
  bool stopping;
  bool has_forked;      // There may be other processes to end than the worker.
  int64_t orphaned_at;  // When the supervisor went, or 0.
  // Of the step that was cleared last. One that changes files overlaps with no other.
  struct pw_clearance clearance;
  struct place target;
  struct place second;
};

void serve_session(const struct server *server);
bool tell_host(enum pw_message message);

// guard.c: decides whether a step may go ahead.
void clear_step(struct session *session, uint32_t index);
// settle.c: records a step that the worker has finished, and takes its control. False if the result is
// garbage.
bool settle_step(struct session *session, uint32_t index, const struct pw_result *result);
// Appends to the output, as far as there is room below `limit`.
struct pw_span keep_output(struct session *session, const char *bytes, size_t length, size_t limit);
// control.c: finds out how a step fares without the policy, and leaves no trace.
void take_control(struct session *session, uint32_t index);
// The step as the server would make it, with the paths that it has on the host.
struct attempt describe_on_host(struct session *session, uint32_t index, struct pw_result *result);

// Whether the server has anything to guard or to compare.
static inline bool is_on_host(const struct pw_step *step) {
  return !(step->flags & PW_STEP_FLAG_NO_HOST_PATH);
}
