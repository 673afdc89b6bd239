// Asks whether a change would be allowed, without making it. Three things can refuse: a seccomp filter, the
// modes and mounts, and Landlock. Where Landlock is in force and cannot be asked, there is no answer.
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include "../attempt/attempt.h"
#include "../object.h"
#include "../platform.h"
#include "../route/calls.h"
#include "statx.h"

#define CAP_FOWNER_BIT (UINT64_C(1) << 3)
// Larger than any file, so truncating to it could only grow one.
#define NO_FILES_SIZE (INT64_C(1) << 62)

static int get_error(long value) { return value < 0 ? errno : 0; }

static void answer(struct attempt *attempt, int error) {
  conclude(attempt, error ? PW_OUTCOME_FAILED : PW_OUTCOME_OK, error);
}

static void answer_unless_landlock(struct attempt *attempt, int error) {
  if (!error && is_under_landlock()) {
    attempt_unsupported(attempt);
  } else {
    answer(attempt, error);
  }
}

// Makes the probe's own call with no path. If the filters let it through, the kernel answers EFAULT.
static bool passes_filters(struct attempt *attempt) {
  if (attempt->step->flags & PW_STEP_FLAG_PAST_FILTERS) return true;
  struct attempt empty = *attempt;
  empty.target = empty.second = NULL;
  empty.observe = false;
  get_kind(attempt->step)->attempt(&empty);
  if (attempt->result->error == EFAULT) return true;
  if (attempt->result->outcome == PW_OUTCOME_OK) conclude(attempt, PW_OUTCOME_FAILED, 0);
  return false;
}

static int check_access(const char *path, int mode) {
  // Only the newer call judges by the effective user and capabilities.
  int error = get_error(OWN(faccessat2, AT_FDCWD, path, mode, AT_EACCESS));
  return error == ENOSYS || error == EPERM ? get_error(OWN(faccessat, AT_FDCWD, path, mode)) : error;
}

static const char *find_directory(const char *path) {
  static char directory[PATH_MAX];
  return copy_directory(path, directory) ? directory : "";
}

static int check_mount(const char *path) {
  struct statfs status;
  if (OWN(statfs, path, &status) != 0) return errno;
  return status.f_flags & ST_RDONLY ? EROFS : 0;
}

// Whether entries can come and go in the directory that holds this path.
static int check_directory(const char *path) {
  const char *directory = find_directory(path);
  return check_mount(directory) == EROFS ? EROFS : check_access(directory, W_OK | X_OK);
}

static int read_status(const char *path, int flags, struct statx *status) {
  return get_error(OWN(statx, AT_FDCWD, path, flags, STATX_BASIC_STATS, status));
}

static bool is_owner(const struct statx *status) {
  struct pw_process process = describe_process();
  return status->stx_uid == process.uid || process.capabilities & CAP_FOWNER_BIT;
}

static bool is_locked(const struct statx *status) {
  return status->stx_attributes & (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND);
}

static int check_addition(const char *path) {
  struct pw_object here = object_at(path, false);
  if (here.type == PW_TYPE_UNKNOWN) return errno;
  return exists(&here) ? EEXIST : check_directory(path);
}

static int check_removal(const char *path) {
  struct statx entry, directory;
  int error = check_directory(path);
  if (!error) error = read_status(path, AT_SYMLINK_NOFOLLOW, &entry);
  if (!error) error = read_status(find_directory(path), 0, &directory);
  if (error) return error;
  bool sticks = directory.stx_mode & S_ISVTX && !is_owner(&entry) && !is_owner(&directory);
  if (sticks || is_locked(&entry) || is_locked(&directory)) return EPERM;
  return is_mount_point(path) ? EBUSY : 0;
}

static int check_type(const char *path, bool directory) {
  if ((object_at(path, false).type == PW_TYPE_DIRECTORY) == directory) return 0;
  return directory ? ENOTDIR : EISDIR;
}

static int check_replaceable(const char *path, bool directory) {
  struct pw_object object = object_at(path, false);
  if (directory) add_traits(path, &object);
  return object.type == PW_TYPE_DIRECTORY && object.traits & PW_TRAIT_FILLED ? ENOTEMPTY
                                                                             : check_type(path, directory);
}

// Landlock judges even a rename that does nothing, by the rights to remove and to make an entry of that type.
static bool may_rename_in_place(const char *path) {
  return !is_under_landlock() || OWN(renameat, AT_FDCWD, path, AT_FDCWD, path) == 0;
}

// No name can be given to another mount, even one of the same file system.
static int check_same_mount(const char *from, const char *to) {
  uint64_t mount = identify_mount(find_directory(from));
  return mount == identify_mount(find_directory(to)) ? 0 : EXDEV;
}

void ask_write(struct attempt *attempt) {
  struct pw_object object = object_at(attempt->target, true);
  // Opening changes nothing, except that an overlay copies the file up.
  if (object.type != PW_TYPE_FILE || !(filesystem_traits(attempt->target) & PW_TRAIT_OVERLAY)) {
    attempt_write(attempt);
  } else if (passes_filters(attempt)) {
    answer_unless_landlock(attempt, check_access(attempt->target, W_OK));
  }
}

void ask_create(struct attempt *attempt) { (exists_at(attempt->target) ? ask_write : ask_addition)(attempt); }

void ask_addition(struct attempt *attempt) {
  if (passes_filters(attempt)) answer_unless_landlock(attempt, check_addition(attempt->target));
}

void ask_link(struct attempt *attempt) {
  struct statx source;
  if (!passes_filters(attempt)) return;
  int error = read_status(attempt->target, AT_SYMLINK_NOFOLLOW, &source);
  if (!error) error = check_addition(attempt->second);
  if (!error && identify_mount(attempt->target) != identify_mount(find_directory(attempt->second)))
    error = EXDEV;
  // Most systems let only its owner link to a file, and whoever may both read and write it.
  if (!error && (S_ISDIR(source.stx_mode) || is_locked(&source) ||
                 (!is_owner(&source) && check_access(attempt->target, R_OK | W_OK)))) {
    error = EPERM;
  }
  answer_unless_landlock(attempt, error);
}

static void ask_removal(struct attempt *attempt, bool directory) {
  if (!passes_filters(attempt)) return;
  int error = check_removal(attempt->target);
  if (!error) error = check_type(attempt->target, directory);
  if (!error && !may_rename_in_place(attempt->target)) {
    attempt_unsupported(attempt);
  } else {
    answer(attempt, error);
  }
}

void ask_unlink(struct attempt *attempt) { ask_removal(attempt, false); }

void ask_rmdir(struct attempt *attempt) { ask_removal(attempt, true); }

void ask_rename(struct attempt *attempt) {
  const char *from = attempt->target, *to = attempt->second;
  if (!passes_filters(attempt)) return;
  struct pw_object source = object_at(from, false), here = object_above(from), there = object_above(to);
  int error = !exists(&here) || !exists(&there) ? ENOENT : check_same_mount(from, to);
  if (!error) error = check_removal(from);
  if (!error) error = exists_at(to) ? check_removal(to) : check_directory(to);
  if (!error && exists_at(to) && strcmp(from, to) != 0)
    error = check_replaceable(to, source.type == PW_TYPE_DIRECTORY);
  if (!error && !may_rename_in_place(from) && same_object(&here, &there)) error = EACCES;
  (same_object(&here, &there) ? answer : answer_unless_landlock)(attempt, error);
}

// Linux checks every permission before it finds that the new size is past the limit. A filter may refuse or
// fake setting the limit, so it is read back.
void ask_truncate(struct attempt *attempt) {
  struct rlimit before = {0}, now = {1, 1};
  if (OWN(prlimit64, 0, RLIMIT_FSIZE, NULL, &before) != 0 || !before.rlim_max) {
    attempt_unsupported(attempt);
    return;
  }
  OWN(prlimit64, 0, RLIMIT_FSIZE, &((struct rlimit){0, before.rlim_max}), NULL);
  OWN(prlimit64, 0, RLIMIT_FSIZE, NULL, &now);
  if (now.rlim_cur != 0) {
    attempt_unsupported(attempt);
  } else if (PROBE(attempt, RAW(truncate, attempt->target, NO_FILES_SIZE)) == 0) {
    // Only a filter's "errno 0" can have answered so.
    conclude(attempt, PW_OUTCOME_FAILED, 0);
  } else if (attempt->result->error == EFBIG) {
    answer(attempt, 0);
  }
  OWN(prlimit64, 0, RLIMIT_FSIZE, &before, NULL);
}

// Landlock governs none of these.
void ask_metadata(struct attempt *attempt) {
  struct statx status;
  if (!passes_filters(attempt)) return;
  int error = check_mount(attempt->target);
  if (!error) error = read_status(attempt->target, 0, &status);
  answer(attempt, !error && (is_locked(&status) || !is_owner(&status)) ? EPERM : error);
}

void ask_setxattr(struct attempt *attempt) {
  if (!passes_filters(attempt)) return;
  int error = check_mount(attempt->target);
  answer(attempt, error ? error : check_access(attempt->target, W_OK));
}

void ask_calls(struct attempt *attempt) {
  struct pw_calls_result result;
  make_calls(attempt->second, attempt->step->second.length, &result);
  bool fits = append_output(attempt->channel, &attempt->result->out, &result, sizeof result);
  conclude(attempt, fits ? PW_OUTCOME_OK : PW_OUTCOME_HARNESS_FAILED, 0);
}

void ask_exec(struct attempt *attempt) {
  if (PROBE(attempt, RAW(execve, NULL, NULL, NULL)) == 0) conclude(attempt, PW_OUTCOME_FAILED, 0);
  if (attempt->result->error != EFAULT) return;
  int error = check_access(attempt->target, X_OK);
  answer_unless_landlock(attempt,
                         !error && object_at(attempt->target, true).type != PW_TYPE_FILE ? EACCES : error);
}
