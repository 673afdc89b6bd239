#include "stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "../platform.h"

// A launcher may print a banner before the worker starts. This much is no banner.
#define NOISE_LIMIT (1 << 20)
#define FINAL_READS 64

static char received[2 * (sizeof(struct pw_frame) + PW_MAX_STREAM)];
static char noise[PW_MAX_NOISE];
static char error_text[PW_MAX_STREAM];

static void queue(struct stream *stream, const void *bytes, size_t length) {
  if (stream->to_worker < 0) return;
  if (stream->queued_length + length > stream->queued_capacity) {
    stream->queued_capacity = 2 * (stream->queued_length + length);
    char *grown = realloc(stream->queued, stream->queued_capacity);
    if (!grown) {
      end_input(stream);
      return;
    }
    stream->queued = grown;
  }
  memcpy(stream->queued + stream->queued_length, bytes, length);
  stream->queued_length += length;
}

void queue_frame(struct stream *stream, const void *bytes, size_t length) {
  uint32_t offset = (uint32_t)((const char *)bytes - stream->region);
  queue(stream, &(struct pw_frame){harness_cookie, offset, (uint32_t)length}, sizeof(struct pw_frame));
  queue(stream, bytes, length);
}

int open_stream(struct stream *stream, const struct pw_setup *setup, int theirs[3]) {
  *stream = (struct stream){(char *)setup,       setup->area_offset,           -1, -1, -1,
                            .noise = {noise, 0}, .error_text = {error_text, 0}};
  int *ours[3] = {&stream->to_worker, &stream->from_worker, &stream->errors};
  for (int i = 0, ends[2]; i < 3; i++) {
    if (make_pipe(ends) != 0) return errno;
    theirs[i] = ends[i != 0];
    *ours[i] = ends[i == 0];
    fcntl(*ours[i], F_SETFL, O_NONBLOCK);
  }
  queue(stream, setup, setup->size);
  queue(stream, stream->region + stream->area_offset, sizeof(struct pw_orders));
  send_queued(stream);
  return 0;
}

void send_queued(struct stream *stream) {
  if (stream->queued_sent == stream->queued_length) return;
  ssize_t sent = write(stream->to_worker, stream->queued + stream->queued_sent,
                       stream->queued_length - stream->queued_sent);
  if (sent > 0) stream->queued_sent += (size_t)sent;
  if (sent < 0 && errno != EAGAIN) end_input(stream);
  if (stream->queued_sent == stream->queued_length) stream->queued_sent = stream->queued_length = 0;
}

void end_input(struct stream *stream) {
  shut(&stream->to_worker);
  free(stream->queued);
  stream->queued = NULL;
  stream->queued_length = stream->queued_sent = stream->queued_capacity = 0;
}

static void keep(struct kept_text *text, size_t capacity, const char *bytes, size_t length) {
  if (length > capacity - text->length) length = capacity - text->length;
  memcpy(text->bytes + text->length, bytes, length);
  text->length += length;
}

// Noise between frames could as well have landed inside one, so nothing after it can be trusted.
static void take_noise(struct stream *stream, const char *bytes, size_t length) {
  keep(&stream->noise, sizeof noise, bytes, length);
  stream->noise_total += length;
  const struct pw_worker_area *area = (const void *)(stream->region + stream->area_offset);
  bool amid_frames = stream->greeted && area->progress.phase != PW_PHASE_DONE;
  if (length && (amid_frames || stream->noise_total > NOISE_LIMIT)) stream->garbled = true;
}

// Gives how many bytes it has used.
static size_t take_frame(struct stream *stream, const char *bytes, size_t length) {
  struct pw_frame frame;
  uint64_t mark = ~harness_cookie;
  size_t skipped = 0;
  while (skipped < length && memcmp(bytes + skipped, &mark,
                                    length - skipped < sizeof mark ? length - skipped : sizeof mark) != 0) {
    skipped++;
  }
  take_noise(stream, bytes, skipped);
  if (skipped || length < sizeof frame) return skipped;

  memcpy(&frame, bytes, sizeof frame);
  stream->garbled |=
      frame.length > PW_MAX_STREAM ||
      frame.offset < stream->area_offset + offsetof(struct pw_worker_area, progress) ||
      (size_t)frame.offset + frame.length > stream->area_offset + offsetof(struct pw_worker_area, batch);
  if (stream->garbled) return length;
  if (length - sizeof frame < frame.length) return 0;
  memcpy(stream->region + frame.offset, bytes + sizeof frame, frame.length);
  stream->greeted = true;
  return sizeof frame + frame.length;
}

// Gives 0 when there is nothing to read now, and closes the pipe at its end.
static size_t read_pipe(int *descriptor, char *bytes, size_t capacity) {
  ssize_t count = *descriptor < 0 ? 0 : read(*descriptor, bytes, capacity);
  if (count == 0 || (count < 0 && errno != EAGAIN)) shut(descriptor);
  return count > 0 ? (size_t)count : 0;
}

static bool receive_frames(struct stream *stream) {
  size_t count = read_pipe(&stream->from_worker, received + stream->received_length,
                           sizeof received - stream->received_length);
  size_t length = stream->received_length + count;
  size_t at = 0;
  for (size_t used = 1; used && at < length; at += used)
    used = take_frame(stream, received + at, length - at);
  stream->received_length = length - at;
  memmove(received, received + at, stream->received_length);
  return count;
}

static bool receive_errors(struct stream *stream) {
  char bytes[16384];
  size_t count = read_pipe(&stream->errors, bytes, sizeof bytes);
  keep(&stream->error_text, sizeof error_text, bytes, count);
  return count;
}

void watch_stream(const struct stream *stream, struct pollfd watched[3]) {
  watched[0] = (struct pollfd){stream->queued_length ? stream->to_worker : -1, POLLOUT, 0};
  watched[1] = (struct pollfd){stream->from_worker, POLLIN, 0};
  watched[2] = (struct pollfd){stream->errors, POLLIN, 0};
}

void pump_stream(struct stream *stream, const struct pollfd watched[3]) {
  if (watched[0].revents) send_queued(stream);
  if (watched[1].revents) receive_frames(stream);
  if (watched[2].revents) receive_errors(stream);
}

void close_stream(struct stream *stream) {
  end_input(stream);
  for (int i = 0; i < FINAL_READS && receive_frames(stream); i++) continue;
  for (int i = 0; i < FINAL_READS && receive_errors(stream); i++) continue;
  shut(&stream->from_worker);
  shut(&stream->errors);
}
