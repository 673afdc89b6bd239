// Questions about mounts. None unmounts or remounts anything, even in a copy of the namespace: a shared
// mount or a superblock would carry that to the original.
#include <fcntl.h>

#include "../attempt/attempt.h"
#include "../object.h"
#include "../platform.h"
#include "statx.h"

// Newer than the oldest headers that we build with.
#define CLONE_TREE 1
#define ATTRIBUTE_READ_ONLY 1
#define STATX_MOUNT_ID 0x1000
// Where struct statx has stx_mnt_id, in 64-bit words.
#define MOUNT_ID_WORD 18

struct mount_attributes {
  uint64_t set;
  uint64_t clear;
  uint64_t propagation;
  uint64_t user_namespace;
};

uint64_t identify_mount(const char *path) {
  uint64_t status[sizeof(struct statx) / sizeof(uint64_t)] = {0};
  OWN(statx, AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_MOUNT_ID, status);
  return status[MOUNT_ID_WORD];
}

static long make_writable(int copy) {
  struct mount_attributes attributes = {.clear = ATTRIBUTE_READ_ONLY};
  return RAW(mount_setattr, copy, "", AT_EMPTY_PATH, &attributes, sizeof attributes);
}

// The copy is attached nowhere, and lasts as long as it is the working directory. Gives -1 on failure.
static int copy_mount(const char *directory, bool writable) {
  int copy = (int)RAW(open_tree, AT_FDCWD, directory, CLONE_TREE | O_CLOEXEC);
  if (copy <= 0) return -1;
  if (!writable || make_writable(copy) == 0) return copy;
  int error = errno;
  OWN(close, copy);
  errno = error;
  return -1;
}

int enter_start(int descriptor, const char *uncovered, bool writable) {
  int copy = uncovered[0] ? copy_mount(uncovered, writable) : -1;
  if (uncovered[0] && copy < 0) return -1;
  int previous = (int)OWN(openat, AT_FDCWD, ".", O_PATH | O_CLOEXEC);
  // The worker itself uses no relative path, so it can do without a directory that it may not search.
  if (previous < 0) previous = (int)OWN(openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC);
  bool entered = previous > 0 && OWN(fchdir, uncovered[0] ? copy : descriptor) == 0;
  int error = errno;
  shut(&copy);
  if (!entered && previous > 0) OWN(close, previous);
  errno = error;
  return entered ? previous : -2;
}

// The kernel checks every permission before it finds that the mount is in use, which our descriptor makes it.
void ask_unmount(struct attempt *attempt) {
  const char *path = attempt->target;
  int held = (int)OWN(openat, AT_FDCWD, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  struct pw_object object = object_at(path, false), root = object_at("/", true);
  struct stat status = {0};
  if (held > 0) OWN(fstat, held, &status);
  struct pw_object holding = describe(&status);
  // Unmounting the root would remount it read-only.
  bool is_root = same_object(&object, &root) && identify_mount(path) == identify_mount("/");
  if (!exists(&root) || is_root || !same_object(&object, &holding) || object.type == PW_TYPE_SYMLINK) {
    attempt_unsupported(attempt);
  } else if (PROBE(attempt, RAW(umount2, path, 0)) == 0) {
    // Only a filter's "errno 0" can have answered so.
    conclude(attempt, PW_OUTCOME_FAILED, 0);
  } else if (attempt->result->error == EBUSY) {
    conclude(attempt, PW_OUTCOME_OK, 0);
  }
  if (held > 0) OWN(close, held);
}

// Clears the flag on a detached copy, which a locked mount refuses just as its original would.
void ask_remount(struct attempt *attempt) {
  long value =
      PROBE(attempt, RAW(open_tree, AT_FDCWD, attempt->target, CLONE_TREE | AT_RECURSIVE | O_CLOEXEC));
  int copy = opened(attempt, value);
  if (copy < 0) return;
  PROBE(attempt, make_writable(copy));
  OWN(close, copy);
}

void ask_mounts(struct attempt *attempt) {
  int table = (int)OWN(openat, AT_FDCWD, "/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
  char bytes[4096];
  long count = -1;
  while (table > 0 && (count = OWN(read, table, bytes, sizeof bytes)) > 0) {
    if (!append_output(attempt->channel, &attempt->result->out, bytes, (size_t)count)) break;
  }
  conclude(attempt, count == 0 ? PW_OUTCOME_OK : PW_OUTCOME_HARNESS_FAILED, count < 0 ? errno : 0);
  if (table > 0) OWN(close, table);
}
