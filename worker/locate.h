// Resolves a path as the kernel would, to learn where an attempt would really land.
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "policywitness.h"

struct place {
  char path[PATH_MAX];      // With every link resolved.
  struct pw_object object;  // PW_TYPE_ABSENT also when a directory on the way is missing.
  bool cut_short;           // The walk ended before the last component, so `path` is not that of the target.
  const char *rest;         // What was left of the path then. It lasts until the next call.
  bool uncertain;           // The kernel may end up somewhere else.
  bool in_mutable;          // Beneath a directory that is listed in `mutable`.
};

// `is_mutable_root` may be NULL.
void locate(const char *path, bool follow, bool (*is_mutable_root)(const struct pw_object *directory),
            struct place *place);
