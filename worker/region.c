#include "region.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum pw_exit check_setup_header(const struct pw_setup *setup) {
  if (setup->magic != PW_MAGIC || setup->fingerprint != PW_FINGERPRINT) return PW_EXIT_BAD_HEADER;
  if (setup->layer_count > PW_MAX_LAYERS || setup->outer_layer_count > setup->layer_count) {
    return PW_EXIT_BAD_COUNT;
  }
  size_t tables = sizeof *setup + setup->layer_count * sizeof(struct pw_layer);
  bool fits = tables <= setup->size && setup->size <= setup->area_offset && setup->area_offset <= PW_MAX_PLAN;
  return fits && setup->area_offset % PW_AREA_ALIGNMENT == 0 ? PW_EXIT_DONE : PW_EXIT_BAD_SIZE;
}

static bool spans_fit(const void *block, size_t size, const struct pw_span *spans, size_t count) {
  for (size_t i = 0; i < count; i++) {
    size_t end = (size_t)spans[i].offset + spans[i].length;
    if (spans[i].length && (end >= size || ((const char *)block)[end] != '\0')) return false;
  }
  return true;
}

#define SPANS_FIT(block, ...)                                      \
  spans_fit(block, (block)->size, (struct pw_span[]){__VA_ARGS__}, \
            sizeof(struct pw_span[]){__VA_ARGS__} / sizeof(struct pw_span))

static bool layer_fits(const struct pw_setup *setup, const struct pw_layer *layer) {
  if (!SPANS_FIT(setup, layer->body, layer->extras)) return false;
  if (layer->mechanism != PW_MECHANISM_LANDLOCK) return true;
  if (layer->body.offset % 4 || layer->extras.offset % 4) return false;
  const struct pw_rule *rules = (const void *)get_text(setup, layer->body);
  for (size_t i = 0; i < layer->body.length / sizeof *rules; i++) {
    if (!SPANS_FIT(setup, rules[i].path)) return false;
  }
  return true;
}

enum pw_exit check_setup(const struct pw_setup *setup, size_t region_size, size_t area_size) {
  if (region_size < sizeof *setup) return PW_EXIT_BAD_SIZE;
  enum pw_exit refusal = check_setup_header(setup);
  if (refusal) return refusal;
  bool valid = setup->area_offset + area_size <= region_size &&
               SPANS_FIT(setup, setup->mutable_roots, setup->executable, setup->launcher_argv,
                         setup->launcher_env, setup->launcher_cwd, setup->libsandbox);
  for (uint32_t i = 0; valid && i < setup->layer_count; i++) valid = layer_fits(setup, &get_layers(setup)[i]);
  return valid ? PW_EXIT_DONE : PW_EXIT_BAD_SIZE;
}

enum pw_exit check_batch(const struct pw_batch *batch) {
  if (batch->step_count > PW_BATCH_STEPS) return PW_EXIT_BAD_COUNT;
  bool valid = batch->size <= PW_BATCH_BYTES &&
               sizeof *batch + batch->step_count * sizeof(struct pw_step) <= batch->size;
  for (uint32_t i = 0; valid && i < batch->step_count; i++) {
    const struct pw_step *step = &get_steps(batch)[i];
    valid = SPANS_FIT(batch, step->target, step->second, step->env, step->cwd, step->host_target,
                      step->host_second, step->start_uncovered);
  }
  return valid ? PW_EXIT_DONE : PW_EXIT_BAD_SIZE;
}

void *map_region(size_t *size) {
  struct stat status;
  if (fstat(PW_FD_REGION, &status) != 0) return NULL;
  *size = (size_t)status.st_size;
  void *base = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, PW_FD_REGION, 0);
  close(PW_FD_REGION);
  return base == MAP_FAILED ? NULL : base;
}

bool split_list(const void *block, struct pw_span list, char **items, size_t *count, size_t capacity) {
  const char *start = get_text(block, list);
  for (const char *item = start; item < start + list.length; item += strlen(item) + 1) {
    if (*count == capacity) return false;
    items[(*count)++] = (char *)item;
  }
  items[*count] = NULL;
  return true;
}
