// Attempts that open a file. lib/policy/seccomp predicts them by exactly these calls and arguments.
#include <fcntl.h>
#include <sys/ioctl.h>

#include "../object.h"
#include "../platform.h"
#include "attempt.h"

// No driver has the group '?' with the number 255, and the request carries no data.
#define UNDEFINED_REQUEST _IO('?', 255)

static int open_target(struct attempt *attempt, int flags, mode_t mode) {
  flags |= O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  return opened(attempt, PROBE(attempt, RAW(openat, AT_FDCWD, attempt->target, flags, mode)));
}

static void close_target(struct attempt *attempt, int file) {
  struct stat status;
  if (file < 0) return;
  if (attempt->observe && OWN(fstat, file, &status) == 0) attempt->result->seen = describe(&status);
  OWN(close, file);
}

void attempt_read(struct attempt *attempt) { close_target(attempt, open_target(attempt, O_RDONLY, 0)); }

void attempt_write(struct attempt *attempt) { close_target(attempt, open_target(attempt, O_WRONLY, 0)); }

void attempt_list(struct attempt *attempt) {
  int directory = open_target(attempt, O_RDONLY | O_DIRECTORY, 0);
  if (directory >= 0) PROBE(attempt, directory_traits(directory, true));
  close_target(attempt, directory);
}

void attempt_ioctl(struct attempt *attempt) {
  int device = open_target(attempt, O_RDONLY, 0);
  if (device >= 0 && PROBE(attempt, RAW(ioctl, device, UNDEFINED_REQUEST, 0)) < 0) {
    // These are how drivers say that they do not know a request, which has then reached them.
    int error = attempt->result->error;
    if (error == ENOTTY || error == EINVAL || error == ENODEV) conclude(attempt, PW_OUTCOME_OK, 0);
  }
  close_target(attempt, device);
}

void attempt_create(struct attempt *attempt) {
  // With O_EXCL, success proves that this session made the inode.
  bool exclusive = attempt->clearance->exclusive;
  int file =
      open_target(attempt, O_WRONLY | O_CREAT | (exclusive ? O_EXCL : 0), attempt->step->number & 0777);
  // Landlock refuses the open only after the file has been made.
  if (file < 0 && exclusive && attempt->observe && attempt->result->error != EEXIST) {
    struct pw_object left = object_at(attempt->target, false);
    if (left.type == PW_TYPE_FILE && left.traits & PW_TRAIT_EMPTY) attempt->result->seen = left;
  }
  close_target(attempt, file);
}
