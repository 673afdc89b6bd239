#include "channel.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "platform.h"

// How many seconds a worker with no socket watches the memory before it takes the server for dead.
#define SPIN_SECONDS 600

// Frames wait here, so that a step costs few writes.
static char pending[8192];
static size_t pending_length;

static void transfer(int descriptor, char *bytes, size_t length) {
  bool reading = descriptor == STDIN_FILENO;
  while (length) {
    long done = reading ? OWN(read, descriptor, bytes, length) : OWN(write, descriptor, bytes, length);
    if (done > 0) {
      bytes += done;
      length -= (size_t)done;
    } else if (done < 0 && (errno == EAGAIN || errno == EINTR)) {
      // A launcher may have made its pipes non-blocking.
      wait_for(&(struct pollfd){descriptor, reading ? POLLIN : POLLOUT, 0}, 1, -1);
    } else {
      leave(PW_EXIT_HOST_GONE);
    }
  }
}

enum pw_exit open_shared(struct channel *channel, void *base, size_t size, int wakeup) {
  const struct pw_setup *setup = base;
  enum pw_exit refusal = check_setup(setup, size, sizeof *channel->area);
  if (refusal) return refusal;
  *channel =
      (struct channel){.setup = setup, .area = (void *)((char *)base + setup->area_offset), .wakeup = wakeup};
  harness_cookie = setup->cookie;
  return PW_EXIT_DONE;
}

enum pw_exit open_streamed(struct channel *channel) {
  struct pw_setup header;
  transfer(STDIN_FILENO, (char *)&header, sizeof header);
  enum pw_exit refusal = check_setup_header(&header);
  if (refusal) return refusal;
  size_t size = header.area_offset + sizeof *channel->area;
  char *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (base == MAP_FAILED) return PW_EXIT_NO_REGION;
  memcpy(base, &header, sizeof header);
  transfer(STDIN_FILENO, base + sizeof header, header.size - sizeof header);
  transfer(STDIN_FILENO, base + header.area_offset, sizeof(struct pw_orders));
  refusal = open_shared(channel, base, size, -1);
  channel->streamed = true;
  return refusal;
}

void flush(struct channel *channel) {
  if (channel->streamed) transfer(STDOUT_FILENO, pending, pending_length);
  pending_length = 0;
}

static void queue(struct channel *channel, const void *bytes, size_t length) {
  if (length > sizeof pending - pending_length) flush(channel);
  if (length > sizeof pending) {
    transfer(STDOUT_FILENO, (char *)bytes, length);
    return;
  }
  memcpy(pending + pending_length, bytes, length);
  pending_length += length;
}

void publish(struct channel *channel, const void *bytes, size_t length) {
  for (const char *next = bytes; channel->streamed && length;) {
    uint32_t part = length < PW_MAX_STREAM ? (uint32_t)length : PW_MAX_STREAM;
    struct pw_frame frame = {~harness_cookie, (uint32_t)(next - (const char *)channel->setup), part};
    queue(channel, &frame, sizeof frame);
    queue(channel, next, part);
    next += part;
    length -= part;
  }
}

void publish_progress(struct channel *channel) {
  publish(channel, &channel->area->progress, offsetof(struct pw_progress, message));
}

bool append_output(struct channel *channel, struct pw_span *span, const void *bytes, size_t length) {
  if (length > PW_STEP_OUTPUT - channel->output_used) return false;
  if (!span->length) span->offset = channel->output_used;
  char *end = memcpy(channel->area->output + channel->output_used, bytes, length);
  publish(channel, end, length);
  span->length += (uint32_t)length;
  channel->output_used += (uint32_t)length;
  return true;
}

void wake_server(struct channel *channel) {
  flush(channel);
  // The byte is only a hint, so it may fail: nothing is lost if the server has stopped listening.
  if (channel->wakeup >= 0 && OWN(write, channel->wakeup, "", 1) < 0) return;
}

struct pollfd watch_hangup(const struct channel *channel) {
  return (struct pollfd){channel->streamed ? STDIN_FILENO : -1, 0, 0};
}

void obey_hangup(const struct pollfd *hangup) {
  if (!hangup->revents) return;
  raise_unblocked(SIGKILL);
  leave(PW_EXIT_HOST_GONE);
}

void pause_worker(struct channel *channel, uint32_t duration_ms) {
  for (int64_t end = now_ms() + duration_ms, left = duration_ms; left > 0; left = end - now_ms()) {
    struct pollfd hangup = watch_hangup(channel);
    wait_for(&hangup, 1, (int)left);
    obey_hangup(&hangup);
  }
}

static void receive_frame(struct channel *channel) {
  struct pw_frame frame;
  transfer(STDIN_FILENO, (char *)&frame, sizeof frame);
  size_t start = channel->setup->area_offset;
  if (frame.mark != harness_cookie || frame.offset < start ||
      (size_t)frame.offset + frame.length > start + sizeof *channel->area) {
    leave(PW_EXIT_BAD_SIZE);
  }
  transfer(STDIN_FILENO, (char *)channel->setup + frame.offset, frame.length);
}

// The server stops an idle worker that spins, so only the seconds in which it ran are counted.
static void spin_above(const uint32_t *field, uint32_t floor) {
  for (int seconds = 0; seconds < SPIN_SECONDS; seconds++) {
    for (int64_t end = now_ms() + 1000; now_ms() < end;) {
      if (LOAD(*field) > floor) return;
      if (worker_can_signal) sleep_ms(1);
    }
  }
  leave(PW_EXIT_HOST_GONE);
}

void await_above(struct channel *channel, const uint32_t *field, uint32_t floor) {
  if (LOAD(*field) > floor) return;
  wake_server(channel);
  while (LOAD(*field) <= floor) {
    char bytes[64];
    if (channel->streamed) {
      receive_frame(channel);
    } else if (channel->wakeup < 0 || OWN(read, channel->wakeup, bytes, sizeof bytes) <= 0) {
      spin_above(field, floor);
    }
  }
}
