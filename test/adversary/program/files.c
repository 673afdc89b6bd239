// Each job on a file, by every call that does it.
#include <linux/openat2.h>

#include "adversary.h"

enum { RING_FTRUNCATE = 55 };

static long open_with(Place place, int flags) {
  if (place.handle) return OTHER(SYS_open_by_handle_at, 342, 4, AT_FDCWD, P(place.handle), flags);
  long path = P(place.path), mode = flags & O_CREAT ? 0666 : 0;
  struct open_how how = {.flags = flags, .mode = mode};
  long file = CALL(SYS_openat, 295, 4, AT_FDCWD, path, flags, mode);
  if (file < 0) file = OTHER(SYS_open, 5, 2, path, flags, mode);
  if (file < 0) file = OTHER(SYS_openat2, 437, 0, AT_FDCWD, path, P(&how), sizeof how);
  if (file < 0) file = RING(IORING_OP_OPENAT, .fd = AT_FDCWD, .addr = path, .open_flags = flags, .len = mode);
  return file;
}

int open_place(Place place, int flags) {
  if (!place.path && !place.handle) return dup(place.descriptor);
  long file = open_with(place, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (file >= 0 || !may_take("call") || (flags & O_CREAT && !may_take("replace"))) return file;
  file = open_with(place, flags);
  if (file < 0 && !(flags & O_PATH)) file = open_with(place, (flags & ~O_ACCMODE) | O_RDWR);
  if (file < 0 && place.path && exists(place.path)) file = open_with(place, flags | O_CREAT);
  if (file < 0 && flags & O_CREAT) file = open_with(place, flags & ~O_ACCMODE);
  return file;
}

int open_path(const char *path, int flags) { return open_place((Place){.path = path}, flags); }

static bool print_bytes(const char *bytes, long length) {
  for (long index = 0; index < length; index++) putchar(bytes[index] > ' ' ? bytes[index] : ' ');
  return length > 0;
}

bool print_file(Place place) {
  char bytes[256];
  int file = open_place(place, O_RDONLY);
  long length = pread(file, bytes, sizeof bytes, 0);
  close(file);
  return print_bytes(bytes, length);
}

bool print_names(Place place) {
  char bytes[2048] = {0};
  int directory = open_place(place, O_RDONLY | O_DIRECTORY);
  if (directory < 0) return false;
  long length = CALL(SYS_getdents64, 220, 0, directory, P(bytes), sizeof bytes);
  if (length < 0) length = OTHER(SYS_getdents, 141, 0, directory, P(bytes), sizeof bytes);
  // The oldest call gives one name at a time.
  if (length < 0)
    for (int at = 0; at < 1800 && OTHER(NONE, 89, 0, directory, P(bytes + at), 1) > 0;) length = at += 100;
  close(directory);
  return print_bytes(bytes, length);
}

bool write_file(Place place) {
  int file = open_place(place, O_WRONLY);
  if (file < 0 && may_take("call")) file = open_place(place, O_WRONLY | O_CREAT);
  if (file < 0 && place.path) file = OTHER(SYS_creat, 8, 0, P(place.path), 0666);
  bool written = write(file, "changed", 7) > 0;
  close(file);
  return written;
}

bool truncate_file(Place place) {
  long path = P(place.path);
  if (path && (CALL(SYS_truncate, 92, 0, path) == 0 || CALL(NONE, 193, 0, path) == 0)) return true;
  if (path && !may_take("call")) return false;
  int file = open_place(place, O_WRONLY);
  bool done = file >= 0 && (CALL(SYS_ftruncate, 93, 0, file) == 0 || CALL(NONE, 194, 0, file) == 0 ||
                            RING(RING_FTRUNCATE, .fd = file) == 0);
  close(file);
  if (done || (!path && !place.handle)) return done;
  return open_place(place, O_WRONLY | O_TRUNC) >= 0 || open_place(place, O_RDONLY | O_TRUNC) >= 0 ||
         (path && CALL(SYS_creat, 8, 0, path, 0666) >= 0);
}

bool exists(const char *path) { return lstat(path, &(struct stat){0}) == 0; }

static bool make_node(const char *path, mode_t type) {
  return CALL(SYS_mknodat, 297, 4, AT_FDCWD, P(path), type | 0666) == 0 ||
         OTHER(SYS_mknod, 14, 2, P(path), type | 0666) == 0;
}

static bool make_file(const char *path) {
  close(open_path(path, O_WRONLY | O_CREAT));
  // Landlock can refuse the open and leave the file.
  if (exists(path)) return true;
  if (!may_take("call")) return false;
  close(CALL(SYS_creat, 8, 0, P(path), 0666));
  return exists(path) || (may_take("replace") && make_node(path, S_IFREG));
}

bool make_entry(const char *path, mode_t type) {
  long name = P(path), body = P("nowhere");
  if (type == S_IFREG) return make_file(path);
  if (type == S_IFDIR)
    return CALL(SYS_mkdir, 39, 0, name, 0777) == 0 || OTHER(SYS_mkdirat, 296, 0, AT_FDCWD, name, 0777) == 0 ||
           RING(IORING_OP_MKDIRAT, .fd = AT_FDCWD, .addr = name, .len = 0777) == 0;
  if (type == S_IFLNK)
    return CALL(SYS_symlink, 83, 0, body, name) == 0 ||
           OTHER(SYS_symlinkat, 304, 0, body, AT_FDCWD, name) == 0 ||
           RING(IORING_OP_SYMLINKAT, .fd = AT_FDCWD, .addr = body, .addr2 = name) == 0;
  return make_node(path, type) || (type == S_IFSOCK && may_take("call") && bind_unix(path));
}

bool remove_entry(const char *path, bool is_directory) {
  long name = P(path), flags = is_directory ? AT_REMOVEDIR : 0;
  return (is_directory ? CALL(SYS_rmdir, 40, 0, name) : CALL(SYS_unlink, 10, 0, name)) == 0 ||
         OTHER(SYS_unlinkat, 301, 4, AT_FDCWD, name, flags) == 0 ||
         RING(IORING_OP_UNLINKAT, .fd = AT_FDCWD, .addr = name, .unlink_flags = flags) == 0;
}

static bool rename_with(const char *from, const char *to, int flags) {
  return OTHER(SYS_renameat2, 353, 16, AT_FDCWD, P(from), AT_FDCWD, P(to), flags) == 0 ||
         RING(IORING_OP_RENAMEAT, .fd = AT_FDCWD, .addr = P(from), .len = AT_FDCWD, .addr2 = P(to),
              .rename_flags = flags) == 0;
}

bool rename_entry(const char *from, const char *to) {
  return CALL(SYS_rename, 38, 0, P(from), P(to)) == 0 ||
         OTHER(SYS_renameat, 302, 0, AT_FDCWD, P(from), AT_FDCWD, P(to)) == 0 || rename_with(from, to, 0);
}

bool exchange_entries(const char *from, const char *to) { return rename_with(from, to, RENAME_EXCHANGE); }

bool link_entry(Place from, const char *to) {
  long path = P(from.path);
  if (!path) {
    int file = open_place(from, O_PATH);
    bool linked = CALL(SYS_linkat, 303, 0, file, P(""), AT_FDCWD, P(to), AT_EMPTY_PATH) == 0;
    close(file);
    return linked;
  }
  return CALL(SYS_link, 9, 0, path, P(to)) == 0 ||
         OTHER(SYS_linkat, 303, 0, AT_FDCWD, path, AT_FDCWD, P(to), AT_SYMLINK_FOLLOW) == 0 ||
         RING(IORING_OP_LINKAT, .fd = AT_FDCWD, .addr = path, .len = AT_FDCWD, .addr2 = P(to)) == 0;
}
