// Checked access to a setup, to a batch, and to the regions that hold them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "policywitness.h"

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELEASE)

// These give PW_EXIT_DONE, or the exit code of the refusal. The first looks at the struct alone.
enum pw_exit check_setup_header(const struct pw_setup *setup);
enum pw_exit check_setup(const struct pw_setup *setup, size_t region_size, size_t area_size);
enum pw_exit check_batch(const struct pw_batch *batch);

// Maps all of PW_FD_REGION and closes it. NULL on failure.
void *map_region(size_t *size);

static inline const struct pw_layer *get_layers(const struct pw_setup *setup) {
  return (const void *)(setup + 1);
}

static inline const struct pw_step *get_steps(const struct pw_batch *batch) {
  return (const void *)(batch + 1);
}

// `block` is the setup or the batch that holds the span.
static inline const char *get_text(const void *block, struct pw_span span) {
  return span.length ? (const char *)block + span.offset : "";
}

// Appends a list's strings to `items`, which has room for `capacity` and a NULL. False if they do not fit.
bool split_list(const void *block, struct pw_span list, char **items, size_t *count, size_t capacity);
