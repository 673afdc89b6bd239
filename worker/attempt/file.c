// Attempts on files. lib/policy/seccomp predicts them by exactly these calls and arguments.
#include <fcntl.h>
#include <stdio.h>

#include "../object.h"
#include "../platform.h"
#include "attempt.h"

static int open_flags(const struct attempt *attempt) {
  switch (step_of(attempt)->kind) {
    case PW_KIND_WRITE:
      return O_WRONLY;
    case PW_KIND_LIST:
      return O_RDONLY | O_DIRECTORY;
    case PW_KIND_CREATE:
      // With O_EXCL, success proves that this run made the inode.
      return O_WRONLY | O_CREAT | (attempt->clearance->exclusive ? O_EXCL : 0);
    default:
      return O_RDONLY;
  }
}

static void observe(struct attempt *attempt, const char *path, bool follow) {
  if (!attempt->observe || attempt->result->outcome != PW_OUTCOME_OK) return;
  attempt->result->seen = object_at(path, follow);
  if (attempt->channel) add_traits(path, &attempt->result->seen);
}

void attempt_open(struct attempt *attempt) {
  const char *path = target_of(attempt);
  int flags = open_flags(attempt) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  int file = opened(attempt, PROBE(attempt, RAW(openat, AT_FDCWD, path, flags, flags & O_CREAT ? 0600 : 0)));
  // Landlock refuses the open only after the file has been made.
  if (file < 0 && flags & O_EXCL && attempt->observe && attempt->result->error != EEXIST) {
    struct pw_object left = object_at(path, false);
    if (left.type == PW_TYPE_FILE && left.traits & PW_TRAIT_EMPTY) attempt->result->seen = left;
    add_traits(path, &attempt->result->seen);
  }
  if (file < 0) return;
  if (flags & O_DIRECTORY) PROBE(attempt, directory_traits(file, true));
  struct stat status;
  if (attempt->observe && OWN(fstat, file, &status) == 0) {
    attempt->result->seen = describe(&status);
    if (attempt->channel) add_traits(path, &attempt->result->seen);
  }
  OWN(close, file);
}

void attempt_access(struct attempt *attempt) {
  PROBE(attempt, RAW(faccessat, AT_FDCWD, target_of(attempt), R_OK, 0));
  observe(attempt, target_of(attempt), true);
}

static long change(const struct attempt *attempt) {
  const char *path = target_of(attempt);
  switch (step_of(attempt)->kind) {
    case PW_KIND_MKDIR:
      return RAW(mkdirat, AT_FDCWD, path, 0700);
    case PW_KIND_SYMLINK:
      return RAW(symlinkat, second_of(attempt), AT_FDCWD, path);
    case PW_KIND_LINK:
      return RAW(linkat, AT_FDCWD, path, AT_FDCWD, second_of(attempt), 0);
    case PW_KIND_RENAME:
      return RAW(renameat, AT_FDCWD, path, AT_FDCWD, second_of(attempt));
    case PW_KIND_UNLINK:
      return RAW(unlinkat, AT_FDCWD, path, 0);
    case PW_KIND_RMDIR:
      return RAW(unlinkat, AT_FDCWD, path, AT_REMOVEDIR);
    case PW_KIND_TRUNCATE:
      return RAW(truncate, path, 0);
    default:
      // The mode that it has already: the policy judges the call, and nothing changes.
      return RAW(fchmodat, AT_FDCWD, path, attempt->clearance->target.mode, 0);
  }
}

void attempt_change(struct attempt *attempt) {
  const struct pw_step *step = step_of(attempt);
  PROBE(attempt, change(attempt));
  if (kind_of(step)->conduct & ADDS) observe(attempt, new_name(attempt->plan, step), false);
}
