// Resolves a path as the kernel would, to learn where an attempt would really land.
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "policywitness.h"

struct place {
  char path[PATH_MAX];      // With every link resolved.
  struct pw_object object;  // PW_TYPE_ABSENT also when a directory on the way is missing.
  bool cut_short;           // The walk ended before the last component, so `path` is not that of the target.
  bool uncertain;           // The kernel may end up somewhere else.
  bool in_mutable;          // Beneath a directory that is listed in `mutable`.
  uint64_t lineage;         // A hash of the inodes from the root down to the object.
};

void locate(const char *path, bool follow, struct place *place);
