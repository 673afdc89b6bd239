// Restricts this process. Preparing may allocate and open files; applying may not.
#pragma once

#include "../region.h"

// What preparing a layer leaves for applying it.
struct prepared {
  int descriptor;
  void *memory;
};

struct layers {
  const struct pw_setup *setup;
  uint32_t first;
  uint32_t end;
  struct prepared prepared[PW_MAX_LAYERS];
};

// On failure, both fill in the failure, error, layer and message of `progress`.
bool prepare_layers(struct layers *layers, struct pw_progress *progress);
bool apply_layers(struct layers *layers, struct pw_progress *progress);

// One way to apply a policy. Both functions give PW_FAILURE_NONE, or a failure with errno set.
struct mechanism {
  enum pw_failure (*prepare)(const struct pw_setup *setup, const struct pw_layer *layer,
                             struct prepared *prepared, char message[PW_MAX_MESSAGE]);
  enum pw_failure (*apply)(const struct pw_layer *layer, const struct prepared *prepared);
};

extern const struct mechanism landlock_mechanism;
extern const struct mechanism bpf_mechanism;
extern const struct mechanism seatbelt_mechanism;
