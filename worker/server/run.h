// One run, as the server sees it.
#pragma once

#include "child.h"
#include "locate.h"

// What a step's paths led to before any attempt, when the predictions were made.
struct origin {
  uint64_t lineage;
  uint64_t path_hash;
  enum pw_type types[2];
};

struct run {
  const struct server *server;
  const struct plan *plan;
  struct pw_run *state;
  struct pw_record *records;
  char *output;
  struct child child;
  uint32_t cleared;
  bool released;
  bool stopping;
  int64_t orphaned_at;  // When the keeper went, or 0.
  struct origin *origins;
  bool changed;             // An attempt may have changed the file system.
  bool relinked;            // An attempt may have changed what a name leads to.
  uint64_t private_device;  // The last file system that was found to be the sandbox's alone.
  // Of the step that was cleared last, if it is taken in step.
  struct pw_clearance clearance;
  struct place target;
  struct place second;
};

void carry_out(const struct server *server, const struct plan *plan);

// guard.c: decides whether a step may go ahead.
void clear_step(struct run *run, uint32_t index, struct pw_clearance *clearance);
// settle.c: records a step that the worker has finished, and takes its control. False if the result is
// garbage.
bool settle_step(struct run *run, uint32_t index, const struct pw_result *result);
// Appends to the run's output, as far as there is room below `limit`.
struct pw_span keep_output(struct run *run, const char *bytes, size_t length, size_t limit);
// control.c: finds out how a step fares without the policy, and leaves no trace.
void take_control(struct run *run, uint32_t index);
// origin.c: tells whether earlier steps have outdated a step's prediction.
bool record_origins(struct run *run);
uint32_t changes_to(struct run *run, uint32_t index);
