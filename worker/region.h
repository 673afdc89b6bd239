// Checked access to a plan, and to the regions that hold one.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "policywitness.h"

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELEASE)

struct plan {
  const struct pw_header *header;
  const struct pw_layer *layers;
  const struct pw_step *steps;
};

// The part of a worker's region that follows the plan.
struct exchange {
  char *base;
  size_t size;
  struct pw_orders *orders;
  struct pw_progress *progress;
  struct pw_slot *slots;
  char *output;
};

// Both give PW_EXIT_DONE, or the exit code of the refusal.
enum pw_exit check_header(const struct pw_header *header);
enum pw_exit open_plan(const void *base, size_t size, struct plan *plan);
// `open_plan` checks all but the steps.
bool steps_fit(const struct plan *plan);

size_t host_region_size(const struct pw_header *header);
size_t worker_region_size(const struct pw_header *header);
struct exchange exchange_at(void *base, const struct pw_header *header);

// Maps all of PW_FD_REGION and closes it. NULL on failure.
void *map_region(size_t *size);

static inline const char *text_of(const struct plan *plan, struct pw_span span) {
  return span.length ? (const char *)plan->header + span.offset : "";
}

// Appends a list's strings to `items`, which has room for `capacity` and a NULL. False if they do not fit.
bool split_list(const struct plan *plan, struct pw_span list, char **items, size_t *count, size_t capacity);
