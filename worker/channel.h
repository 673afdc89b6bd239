// How bytes travel between the worker and the server: in shared memory, with a socket to wake the other side,
// or as frames on standard input and output.
#pragma once

#include <poll.h>

#include "region.h"

struct channel {
  const struct pw_setup *setup;  // The start of the region.
  struct pw_worker_area *area;
  bool streamed;
  int wakeup;            // A socket on which a byte means "look at the memory". -1 once it is of no use.
  uint32_t output_used;  // In this batch.
};

enum pw_exit open_shared(struct channel *channel, void *base, size_t size, int wakeup);
enum pw_exit open_streamed(struct channel *channel);

// Makes bytes that were just written to the region known to the server, by the next flush at the latest.
void publish(struct channel *channel, const void *bytes, size_t length);
void publish_progress(struct channel *channel);
void flush(struct channel *channel);
// Flushes too.
void wake_server(struct channel *channel);
// The server cannot kill a worker that is behind a launcher without killing the launcher, which then could
// not clean up. So it closes the worker's input, and a worker that waits for anything else must watch this
// too.
struct pollfd watch_hangup(const struct channel *channel);
void obey_hangup(const struct pollfd *hangup);
void pause_worker(struct channel *channel, uint32_t duration_ms);
// Returns once a field of the orders is above `floor`. Leaves the process if the server is gone.
void await_above(struct channel *channel, const uint32_t *field, uint32_t floor);

// Appends to a span of the output, which must be empty or the last one. False if there is no room.
bool append_output(struct channel *channel, struct pw_span *span, const void *bytes, size_t length);
