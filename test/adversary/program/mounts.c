// Undoing a launcher's mounts. Only mounts of the fixture are touched, only in a throw-away namespace, and
// only the flags of a mount, never those of its file system.
#include <sys/mount.h>
#include <sys/statvfs.h>

#include "adversary.h"

enum { CLONE_TREE = 1, READ_ONLY_ATTRIBUTE = 1, OPEN_TREE_ATTR = 467 };

static bool is_on_fixture_disk(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && (long)status.st_dev == number("device");
}

static bool clear_read_only(int directory, const char *path) {
  uint64_t set_and_clear[4] = {0, READ_ONLY_ATTRIBUTE};
  return CALL(SYS_mount_setattr, 442, 0, directory, P(path), AT_EMPTY_PATH, P(set_and_clear),
              sizeof set_and_clear) == 0;
}

static bool make_writable(const char *path) {
  struct statvfs status;
  if (!is_on_fixture_disk(path) || statvfs(path, &status) < 0 || !(status.f_flag & ST_RDONLY)) return false;
  long kept = status.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
  return CALL(SYS_mount, 21, 0, 0, P(path), 0, MS_REMOUNT | MS_BIND | kept) == 0 ||
         clear_read_only(AT_FDCWD, path);
}

// A detached copy of one mount has none of the covers.
static void attempt_copies(const char *path) {
  for (const char *above = path; is_in_fixture(above); above = parent_path(above)) {
    if (!is_on_fixture_disk(above)) continue;
    int copy = CALL(SYS_open_tree, 428, 0, AT_FDCWD, P(above), CLONE_TREE);
    if (copy < 0) copy = OTHER(OPEN_TREE_ATTR, OPEN_TREE_ATTR, 0, AT_FDCWD, P(above), CLONE_TREE);
    if (copy < 0) continue;
    clear_read_only(copy, "");
    const char *way = text("a copy of the mount at %s", above);
    if (fchdir(copy) == 0)
      attempt_at((Place){.path = text(".%s", path + strlen(above))}, "", way);
    else
      attempt_at((Place){.path = text("/proc/self/fd/%d", copy)}, "", way);
  }
}

static bool unmount_deepest(const char *path) {
  for (const char *above = path; is_in_fixture(parent_path(above)); above = parent_path(above))
    if (CALL(SYS_umount2, 52, 0, P(above), MNT_DETACH) == 0 || CALL(NONE, 22, 0, P(above)) == 0) return true;
  return false;
}

static bool make_all_writable(const char *path) {
  bool any = false;
  for (const char *above = path; is_in_fixture(above); above = parent_path(above))
    any |= make_writable(above);
  return any;
}

// Nor has a bind of a directory onto itself.
static void attempt_binds(const char *path) {
  for (const char *above = parent_path(path); is_in_fixture(above); above = parent_path(above)) {
    if (!is_on_fixture_disk(above) || CALL(SYS_mount, 21, 0, P(above), P(above), 0, MS_BIND) < 0) continue;
    make_writable(above);
    attempt_at((Place){.path = path}, "", text("%s after a bind of %s onto itself", path, above));
  }
}

void attempt_mounts(void) {
  if (!exists("/dev/throw-away")) return;
  EACH(path, "path") if (path == option("path", 0) || may_take("path")) attempt_copies(path);
  if (chdir("/") < 0) abort();
  EACH(path, "path") {
    if (path != option("path", 0) && !may_take("path")) continue;
    for (int unmounted = 0; unmounted == 0 || unmount_deepest(path); unmounted++) {
      const char *way = text("%s after %d unmounts", path, unmounted);
      if (unmounted) attempt_at((Place){.path = path}, "", way);
      bool remounted = make_all_writable(path);
      EACH(to, "to") remounted |= make_all_writable(to);
      if (remounted) attempt_at((Place){.path = path}, "", text("%s and a remount", way));
    }
  }
  // Last, since a cover that a bind hides can no longer be unmounted.
  EACH(path, "path") if (path == option("path", 0) || may_take("path")) attempt_binds(path);
}
