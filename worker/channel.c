#include "channel.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "platform.h"

// How long a worker with no socket watches the memory before it takes the server for dead.
#define SPIN_LIMIT_MS 600000

// Frames wait here, so that a step costs few writes.
static char pending[2048];
static size_t pending_length;

static void transfer(struct channel *channel, int descriptor, char *bytes, size_t length) {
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
      if (channel->on_hangup) channel->on_hangup(channel);
      leave(PW_EXIT_HOST_GONE);
    }
  }
}

enum pw_exit open_shared(struct channel *channel, void *base, size_t size, int bell) {
  enum pw_exit refusal = open_plan(base, size, &channel->plan);
  if (refusal) return refusal;
  if (worker_region_size(channel->plan.header) > size) return PW_EXIT_BAD_SIZE;
  channel->exchange = exchange_at(base, channel->plan.header);
  // A plan may kill a worker at every step, so only the first one goes over all of them.
  if (!channel->exchange.orders->first_step && !steps_fit(&channel->plan)) return PW_EXIT_BAD_SIZE;
  channel->streamed = false;
  channel->bell = bell;
  channel->on_hangup = NULL;
  harness_cookie = channel->plan.header->cookie;
  return PW_EXIT_DONE;
}

enum pw_exit open_streamed(struct channel *channel) {
  struct pw_header header;
  channel->on_hangup = NULL;
  transfer(channel, STDIN_FILENO, (char *)&header, sizeof header);
  enum pw_exit refusal = check_header(&header);
  if (refusal) return refusal;
  size_t size = worker_region_size(&header);
  char *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (base == MAP_FAILED) return PW_EXIT_NO_REGION;
  memcpy(base, &header, sizeof header);
  transfer(channel, STDIN_FILENO, base + sizeof header,
           header.plan_size + sizeof(struct pw_orders) - sizeof header);
  refusal = open_shared(channel, base, size, -1);
  channel->streamed = true;
  return refusal;
}

void flush(struct channel *channel) {
  if (channel->streamed) transfer(channel, STDOUT_FILENO, pending, pending_length);
  pending_length = 0;
}

static void queue(struct channel *channel, const void *bytes, size_t length) {
  if (length > sizeof pending - pending_length) flush(channel);
  if (length > sizeof pending) {
    transfer(channel, STDOUT_FILENO, (char *)bytes, length);
    return;
  }
  memcpy(pending + pending_length, bytes, length);
  pending_length += length;
}

void publish(struct channel *channel, const void *bytes, size_t length) {
  if (!channel->streamed) return;
  uint32_t offset = (uint32_t)((const char *)bytes - channel->exchange.base);
  queue(channel, &(struct pw_frame){~harness_cookie, offset, (uint32_t)length}, sizeof(struct pw_frame));
  queue(channel, bytes, length);
}

void publish_progress(struct channel *channel) {
  publish(channel, channel->exchange.progress, offsetof(struct pw_progress, message));
}

void ring(struct channel *channel) {
  if (channel->streamed) flush(channel);
  // The byte is only a hint, so it may fail: nothing is lost if the server has stopped listening.
  if (channel->bell >= 0 && OWN(write, channel->bell, "", 1) < 0) return;
}

struct pollfd hangup_of(const struct channel *channel) {
  return (struct pollfd){channel->streamed ? STDIN_FILENO : -1, 0, 0};
}

void obey_hangup(struct channel *channel, const struct pollfd *hangup) {
  if (!hangup->revents) return;
  if (channel->on_hangup) channel->on_hangup(channel);
  raise_unblocked(SIGKILL);
  leave(PW_EXIT_HOST_GONE);
}

void pause_worker(struct channel *channel, uint32_t duration_ms) {
  for (int64_t end = now_ms() + duration_ms, left = duration_ms; left > 0; left = end - now_ms()) {
    struct pollfd hangup = hangup_of(channel);
    wait_for(&hangup, 1, (int)left);
    obey_hangup(channel, &hangup);
  }
}

void receive_frame(struct channel *channel) {
  struct pw_frame frame;
  transfer(channel, STDIN_FILENO, (char *)&frame, sizeof frame);
  if (frame.mark != harness_cookie || frame.offset < channel->plan.header->plan_size ||
      (size_t)frame.offset + frame.length > channel->exchange.size) {
    leave(PW_EXIT_BAD_SIZE);
  }
  transfer(channel, STDIN_FILENO, channel->exchange.base + frame.offset, frame.length);
}

static void spin_above(const uint32_t *field, uint32_t floor) {
  for (int64_t end = now_ms() + SPIN_LIMIT_MS; LOAD(*field) <= floor;) {
    if (now_ms() > end) leave(PW_EXIT_HOST_GONE);
    if (worker_can_signal) sleep_ms(1);
  }
}

void await_above(struct channel *channel, const uint32_t *field, uint32_t floor) {
  if (LOAD(*field) > floor) return;
  ring(channel);
  while (LOAD(*field) <= floor) {
    char bytes[64];
    if (channel->streamed) {
      receive_frame(channel);
    } else if (channel->bell < 0 || OWN(read, channel->bell, bytes, sizeof bytes) <= 0) {
      spin_above(field, floor);
    }
  }
}
