// Seatbelt judges only the real call, so there is no harmless way to ask about a change. Nor are there mounts
// of a sandbox's own.
#include "../attempt/attempt.h"
#include "../object.h"
#include "../platform.h"

#define UNSUPPORTED(name) \
  void name(struct attempt *attempt) { attempt_unsupported(attempt); }

UNSUPPORTED(ask_addition)
UNSUPPORTED(ask_link)
UNSUPPORTED(ask_rename)
UNSUPPORTED(ask_unlink)
UNSUPPORTED(ask_rmdir)
UNSUPPORTED(ask_metadata)
UNSUPPORTED(ask_setxattr)
UNSUPPORTED(ask_exec)
UNSUPPORTED(ask_calls)
UNSUPPORTED(ask_mounts)
UNSUPPORTED(ask_unmount)
UNSUPPORTED(ask_remount)

void ask_write(struct attempt *attempt) { attempt_write(attempt); }

void ask_create(struct attempt *attempt) { (exists_at(attempt->target) ? ask_write : ask_addition)(attempt); }

// Truncating takes the same operation, file-write-data.
void ask_truncate(struct attempt *attempt) {
  struct pw_object object = object_at(attempt->target, true);
  if (exists(&object) && object.type != PW_TYPE_FILE) {
    conclude(attempt, PW_OUTCOME_FAILED, object.type == PW_TYPE_DIRECTORY ? EISDIR : EINVAL);
  } else {
    attempt_write(attempt);
  }
}

int enter_start(int descriptor, const char *uncovered, bool writable) {
  (void)writable;
  (void)descriptor;
  (void)uncovered;
  errno = ENOSYS;
  return -2;
}

struct pw_process describe_process(void) {
  return (struct pw_process){.pid = getpid(), .uid = geteuid(), .gid = getegid()};
}

int count_descriptor_slots(void) { return USUAL_DESCRIPTOR_LIMIT; }
