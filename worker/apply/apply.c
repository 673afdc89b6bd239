#include "apply.h"

#include <errno.h>

static const struct mechanism *find_mechanism(const struct pw_layer *layer) {
  switch (layer->mechanism) {
#ifdef __linux__
    case PW_MECHANISM_LANDLOCK:
      return &landlock_mechanism;
    case PW_MECHANISM_BPF:
      return &bpf_mechanism;
#endif
#ifdef PW_WITH_SEATBELT
    case PW_MECHANISM_SEATBELT:
      return &seatbelt_mechanism;
#endif
    default:
      return NULL;
  }
}

static bool fail(struct pw_progress *progress, uint32_t layer, enum pw_failure failure, int error) {
  progress->error = error;
  progress->failed_layer = layer;
  STORE(progress->failure, failure);
  return false;
}

bool prepare_layers(struct layers *layers, struct pw_progress *progress) {
  for (uint32_t i = layers->first; i < layers->end; i++) {
    const struct pw_layer *layer = &get_layers(layers->setup)[i];
    const struct mechanism *mechanism = find_mechanism(layer);
    if (!mechanism) return fail(progress, i, PW_FAILURE_APPLY, ENOSYS);
    enum pw_failure failure =
        mechanism->prepare(layers->setup, layer, &layers->prepared[i], progress->message);
    if (failure) return fail(progress, i, failure, errno);
  }
  return true;
}

bool apply_layers(struct layers *layers, struct pw_progress *progress) {
  for (uint32_t i = layers->first; i < layers->end; i++) {
    const struct pw_layer *layer = &get_layers(layers->setup)[i];
    enum pw_failure failure = find_mechanism(layer)->apply(layer, &layers->prepared[i]);
    if (failure) return fail(progress, i, failure, errno);
  }
  return true;
}
