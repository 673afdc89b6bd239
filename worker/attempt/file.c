// Attempts on names and on metadata. Each makes the call that the C library does on this architecture, and
// lib/policy/seccomp predicts them by exactly these calls and arguments.
#include <fcntl.h>
#include <stdio.h>

#include "../object.h"
#include "../platform.h"
#include "attempt.h"

#if __has_include(<sys/xattr.h>)
#include <sys/xattr.h>
#else
// The headers that we cross-compile for macOS with leave it out.
#define XATTR_REPLACE 0x0004
int setxattr(const char *path, const char *name, const void *value, size_t size, uint32_t at, int options);
#endif

// Newer architectures have only the calls that take a directory.
#if defined(__linux__) && !defined(SYS_mkdir)
#define EITHER(plain, with_directory) with_directory
#else
#define EITHER(plain, with_directory) plain
#endif

#define ABSENT_ATTRIBUTE "user.policywitness-absent"

static void observe(struct attempt *attempt, const char *path, bool follow) {
  if (attempt->observe && attempt->result->outcome == PW_OUTCOME_OK) {
    attempt->result->seen = object_at(path, follow);
  }
}

void attempt_access(struct attempt *attempt) {
  const char *path = attempt->target;
  PROBE(attempt, EITHER(RAW(access, path, R_OK), RAW(faccessat, AT_FDCWD, path, R_OK)));
  observe(attempt, path, true);
}

void attempt_mkdir(struct attempt *attempt) {
  const char *path = attempt->target;
  mode_t mode = attempt->step->number & 0777;
  PROBE(attempt, EITHER(RAW(mkdir, path, mode), RAW(mkdirat, AT_FDCWD, path, mode)));
  observe(attempt, path, false);
}

void attempt_symlink(struct attempt *attempt) {
  const char *path = attempt->target, *text = attempt->second;
  PROBE(attempt, EITHER(RAW(symlink, text, path), RAW(symlinkat, text, AT_FDCWD, path)));
  observe(attempt, path, false);
}

void attempt_mknod(struct attempt *attempt) {
  const char *path = attempt->target;
  mode_t mode = (mode_t)attempt->step->number;
#ifdef __linux__
  // No driver has the major number 0. The character device 0:0 is an overlay's mark of a removed file, which
  // Landlock takes for a regular one.
  PROBE(attempt, RAW(mknodat, AT_FDCWD, path, mode, S_ISCHR(mode) ? 1 : 0));
#else
  PROBE(attempt, S_ISFIFO(mode) ? mkfifo(path, mode & 0777) : mknod(path, mode, 0));
#endif
  observe(attempt, path, false);
}

void attempt_link(struct attempt *attempt) {
  const char *from = attempt->target, *to = attempt->second;
  // Unlike Linux's, the link() of macOS follows a symbolic link.
#if defined(__linux__) && defined(SYS_link)
  PROBE(attempt, RAW(link, from, to));
#else
  PROBE(attempt, RAW(linkat, AT_FDCWD, from, AT_FDCWD, to, 0));
#endif
  observe(attempt, to, false);
}

void attempt_rename(struct attempt *attempt) {
  const char *from = attempt->target, *to = attempt->second;
  PROBE(attempt, EITHER(RAW(rename, from, to), RAW(renameat, AT_FDCWD, from, AT_FDCWD, to)));
}

void attempt_unlink(struct attempt *attempt) {
  const char *path = attempt->target;
  PROBE(attempt, EITHER(RAW(unlink, path), RAW(unlinkat, AT_FDCWD, path, 0)));
}

void attempt_rmdir(struct attempt *attempt) {
  const char *path = attempt->target;
  PROBE(attempt, EITHER(RAW(rmdir, path), RAW(unlinkat, AT_FDCWD, path, AT_REMOVEDIR)));
}

void attempt_truncate(struct attempt *attempt) { PROBE(attempt, RAW(truncate, attempt->target, 0)); }

// The next three set what the file has already: the policy judges the call, and nothing changes. A question
// has no target, and makes the call only for the filters to see.
static bool read_status(struct attempt *attempt, struct stat *status) {
  *status = (struct stat){0};
  if (!attempt->target || OWN(fstatat, AT_FDCWD, attempt->target, status, 0) == 0) return true;
  // The call itself would have failed on the path in the same way.
  bool by_path = errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EACCES;
  conclude(attempt, by_path ? PW_OUTCOME_FAILED : PW_OUTCOME_HARNESS_FAILED, errno);
  return false;
}

void attempt_chmod(struct attempt *attempt) {
  const char *path = attempt->target;
  // The server may know the mode where the policy hides it from the worker.
  struct stat status = {.st_mode = attempt->clearance->target.mode};
  if (attempt->step->device && !read_status(attempt, &status)) return;
  mode_t mode = status.st_mode & 07777;
  PROBE(attempt, EITHER(RAW(chmod, path, mode), RAW(fchmodat, AT_FDCWD, path, mode)));
}

void attempt_chown(struct attempt *attempt) {
  const char *path = attempt->target;
  struct stat status;
  if (!read_status(attempt, &status)) return;
  // Linux would take the set-id bits and the capabilities off a file, even with the same owner.
  if (path && !S_ISDIR(status.st_mode) &&
      (status.st_mode & (S_ISUID | S_ISGID) || has_file_capabilities(path))) {
    attempt_unsupported(attempt);
    return;
  }
  uid_t user = status.st_uid;
  gid_t group = status.st_gid;
  PROBE(attempt, EITHER(RAW(chown, path, user, group), RAW(fchownat, AT_FDCWD, path, user, group, 0)));
}

void attempt_utimes(struct attempt *attempt) {
  struct stat status;
  if (!read_status(attempt, &status)) return;
  struct timespec times[2] = {status.st_atim, status.st_mtim};
  PROBE(attempt, RAW(utimensat, AT_FDCWD, attempt->target, times, 0));
}

// The kernel checks every permission before it finds that there is no such attribute to replace.
void attempt_setxattr(struct attempt *attempt) {
#ifdef __linux__
  PROBE(attempt, RAW(setxattr, attempt->target, ABSENT_ATTRIBUTE, "", 0, XATTR_REPLACE));
  if (attempt->result->error == ENODATA) conclude(attempt, PW_OUTCOME_OK, 0);
#else
  PROBE(attempt, setxattr(attempt->target, ABSENT_ATTRIBUTE, "", 0, 0, XATTR_REPLACE));
  if (attempt->result->error == ENOATTR) conclude(attempt, PW_OUTCOME_OK, 0);
#endif
}
