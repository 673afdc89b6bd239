// The server's hold on one worker: forked, spawned, or behind a launcher.
#pragma once

#include "../platform.h"
#include "../region.h"
#include "server.h"
#include "stream.h"

#define CHILD_DESCRIPTORS 4

struct child {
  struct process process;  // The worker, or its launcher.
  struct pw_worker_area *area;
  uint32_t batch;  // The last one that it was given.
  int wakeup[2];   // We hold the worker's end as well, so that its exit wakes us only once.
  bool streamed;
  bool waited;  // It was forked before this session began.
  struct stream stream;
  bool has_spoken;
  int64_t idle_since;
  bool stopped;
  bool reaped;
  bool killed;
  int status;
};

// A worker is forked ahead of its session, while the host is busy with something else.
void keep_spare(const struct server *server);
void drop_spare(void);

// Gives 0 or an errno.
int start_child(const struct server *server, uint32_t first_step, struct child *child);
// Makes bytes that were just written to the worker's region known to it, by the next wake_child() at the
// latest.
void tell_child(struct child *child, const void *bytes, size_t length);
void copy_to_child(struct child *child, void *destination, const void *bytes, size_t length);
void wake_child(struct child *child);
// A worker that cannot sleep is stopped while it has no batch.
void set_child_idle(struct child *child, bool idle);

// Fills in what to wait on. Gives how long a wait may take before the child must be looked at again, or -1.
int watch_child(const struct child *child, struct pollfd watched[CHILD_DESCRIPTORS]);
void attend_child(struct child *child, const struct pollfd watched[CHILD_DESCRIPTORS]);
// Whether nothing more will come from the worker.
bool child_is_gone(const struct child *child);
// Gives the process that long to end by itself, then kills it, and reaps it.
void end_child(struct child *child, int grace_ms);
