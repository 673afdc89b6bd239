// The pipes to a launcher. Frames that come out of it update the server's copy of the worker's region.
#pragma once

#include <poll.h>

#include "../region.h"

struct kept_text {
  char *bytes;
  size_t length;
};

struct stream {
  char *region;
  size_t area_offset;
  int to_worker;
  int from_worker;
  int errors;
  char *queued;
  size_t queued_length, queued_sent, queued_capacity;
  size_t received_length;
  size_t noise_total;
  struct kept_text
      noise;  // What came on standard output that was no frame. Kept until the next stream opens.
  struct kept_text error_text;
  bool greeted;  // A frame has come.
  bool garbled;
  int64_t orphaned_at;
};

// Queues the setup, which starts the region, and the first orders. `theirs` gets the launcher's three
// descriptors. Gives 0 or an errno.
int open_stream(struct stream *stream, const struct pw_setup *setup, int theirs[3]);
void queue_frame(struct stream *stream, const void *bytes, size_t length);
void send_queued(struct stream *stream);
void watch_stream(const struct stream *stream, struct pollfd watched[3]);
void pump_stream(struct stream *stream, const struct pollfd watched[3]);
void end_input(struct stream *stream);
// Takes in what is left in the pipes first.
void close_stream(struct stream *stream);
