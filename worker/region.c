#include "region.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static size_t tables_end(const struct pw_header *header) {
  return sizeof *header + header->layer_count * sizeof(struct pw_layer) +
         header->step_count * sizeof(struct pw_step);
}

enum pw_exit check_header(const struct pw_header *header) {
  if (header->magic != PW_MAGIC || header->fingerprint != PW_FINGERPRINT) return PW_EXIT_BAD_HEADER;
  if (header->prepared != PW_PREPARED) return PW_EXIT_UNPREPARED;
  if (header->step_count > PW_MAX_STEPS || header->layer_count > PW_MAX_LAYERS ||
      header->outer_layer_count > header->layer_count) {
    return PW_EXIT_BAD_COUNT;
  }
  if (header->plan_size > PW_MAX_PLAN || header->plan_size % 64 || header->plan_size < tables_end(header) ||
      header->output_capacity > PW_MAX_OUTPUT) {
    return PW_EXIT_BAD_SIZE;
  }
  return PW_EXIT_DONE;
}

static bool fits(const struct pw_header *header, struct pw_span span) {
  size_t end = (size_t)span.offset + span.length;
  return span.length == 0 || (end < header->plan_size && ((const char *)header)[end] == '\0');
}

static bool layer_fits(const struct plan *plan, const struct pw_layer *layer) {
  if (!fits(plan->header, layer->body) || !fits(plan->header, layer->extras)) return false;
  if (layer->mechanism != PW_MECHANISM_LANDLOCK) return true;
  if (layer->body.offset % 4 || layer->extras.offset % 4) return false;
  const struct pw_rule *rules = (const void *)text_of(plan, layer->body);
  for (size_t i = 0; i < layer->body.length / sizeof *rules; i++) {
    if (!fits(plan->header, rules[i].path)) return false;
  }
  return true;
}

enum pw_exit open_plan(const void *base, size_t size, struct plan *plan) {
  const struct pw_header *header = base;
  if (size < sizeof *header) return PW_EXIT_BAD_SIZE;
  enum pw_exit refusal = check_header(header);
  if (refusal) return refusal;
  if (header->plan_size > size) return PW_EXIT_BAD_SIZE;

  plan->header = header;
  plan->layers = (const void *)(header + 1);
  plan->steps = (const void *)(plan->layers + header->layer_count);
  bool valid = fits(header, header->mutable_roots) && fits(header, header->executable) &&
               fits(header, header->launcher_argv) && fits(header, header->launcher_env) &&
               fits(header, header->launcher_cwd) && fits(header, header->libsandbox);
  for (uint32_t i = 0; valid && i < header->layer_count; i++) valid = layer_fits(plan, &plan->layers[i]);
  return valid ? PW_EXIT_DONE : PW_EXIT_BAD_SIZE;
}

bool steps_fit(const struct plan *plan) {
  const struct pw_header *header = plan->header;
  bool valid = true;
  for (uint32_t i = 0; valid && i < header->step_count; i++) {
    const struct pw_step *step = &plan->steps[i];
    valid = fits(header, step->target) && fits(header, step->second) && fits(header, step->env) &&
            fits(header, step->cwd);
  }
  return valid;
}

size_t worker_region_size(const struct pw_header *header) {
  return header->plan_size + sizeof(struct pw_orders) + sizeof(struct pw_progress) +
         header->step_count * sizeof(struct pw_slot) + 2 * PW_MAX_STREAM;
}

size_t host_region_size(const struct pw_header *header) {
  return header->plan_size + sizeof(struct pw_run) + header->step_count * sizeof(struct pw_record) +
         header->output_capacity;
}

struct exchange exchange_at(void *base, const struct pw_header *header) {
  struct exchange exchange = {.base = base, .size = worker_region_size(header)};
  exchange.orders = (void *)(exchange.base + header->plan_size);
  exchange.progress = (void *)(exchange.orders + 1);
  exchange.slots = (void *)(exchange.progress + 1);
  exchange.output = (void *)(exchange.slots + header->step_count);
  return exchange;
}

void *map_region(size_t *size) {
  struct stat status;
  if (fstat(PW_FD_REGION, &status) != 0) return NULL;
  *size = (size_t)status.st_size;
  void *base = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, PW_FD_REGION, 0);
  close(PW_FD_REGION);
  return base == MAP_FAILED ? NULL : base;
}

bool split_list(const struct plan *plan, struct pw_span list, char **items, size_t *count, size_t capacity) {
  const char *start = text_of(plan, list);
  for (const char *item = start; item < start + list.length; item += strlen(item) + 1) {
    if (*count == capacity) return false;
    items[(*count)++] = (char *)item;
  }
  items[*count] = NULL;
  return true;
}
