// The worker's end of its link to the server: shared memory and a socket, or frames on standard input and
// output.
#pragma once

#include <poll.h>

#include "region.h"

struct channel {
  struct plan plan;
  struct exchange exchange;
  bool streamed;
  int bell;  // A socket on which a byte means "look at the memory". -1 once it is of no use.
  void (*on_hangup)(struct channel *channel);  // Runs last, if the server ends a stream early. May be NULL.
};

enum pw_exit open_shared(struct channel *channel, void *base, size_t size, int bell);
enum pw_exit open_streamed(struct channel *channel);

// Makes bytes that were just written to the region known to the server, by the next flush at the latest.
void publish(struct channel *channel, const void *bytes, size_t length);
void publish_progress(struct channel *channel);
void flush(struct channel *channel);
// Flushes, and wakes the server.
void ring(struct channel *channel);
// The server cannot kill a worker that is behind a launcher without killing the launcher, which then could
// not clean up. So it closes the worker's input, and a worker that waits for anything else must watch this
// too.
struct pollfd hangup_of(const struct channel *channel);
void obey_hangup(struct channel *channel, const struct pollfd *hangup);
void pause_worker(struct channel *channel, uint32_t duration_ms);
// Waits for the server's next frame, and copies it into the region.
void receive_frame(struct channel *channel);
// Returns once a field of the orders is above `floor`. Leaves the process if the server is gone.
void await_above(struct channel *channel, const uint32_t *field, uint32_t floor);
