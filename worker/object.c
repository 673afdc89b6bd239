#include "object.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "platform.h"

static enum pw_type classify(const struct stat *status) {
  if (S_ISREG(status->st_mode)) return PW_TYPE_FILE;
  if (S_ISDIR(status->st_mode)) return PW_TYPE_DIRECTORY;
  if (S_ISLNK(status->st_mode)) return PW_TYPE_SYMLINK;
  if (S_ISSOCK(status->st_mode)) return PW_TYPE_SOCKET;
  return S_ISCHR(status->st_mode) ? device_type(status->st_rdev) : PW_TYPE_SPECIAL;
}

static uint64_t count_nanoseconds(struct timespec time) {
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

struct pw_object describe(const struct stat *status) {
  enum pw_type type = classify(status);
  return (struct pw_object){
      .device = (uint64_t)status->st_dev,
      .inode = status->st_ino,
      .changed_ns = count_nanoseconds(status->st_ctim),
      .modified_ns = count_nanoseconds(status->st_mtim),
      .type = type,
      .traits = type != PW_TYPE_FILE ? 0
                : status->st_size    ? PW_TRAIT_FILLED
                                     : PW_TRAIT_EMPTY,
      .mode = status->st_mode & 07777,
      .links = status->st_nlink > UINT16_MAX ? UINT16_MAX : (uint16_t)status->st_nlink,
  };
}

struct pw_object object_at(const char *path, bool follow) {
  struct stat status;
  if (OWN(fstatat, AT_FDCWD, path, &status, follow ? 0 : AT_SYMLINK_NOFOLLOW) == 0) return describe(&status);
  return (struct pw_object){.type = errno == ENOENT || errno == ENOTDIR ? PW_TYPE_ABSENT : PW_TYPE_UNKNOWN};
}

bool copy_directory(const char *path, char directory[PATH_MAX]) {
  size_t length = strlen(path);
  if (length >= PATH_MAX) return false;
  while (length > 1 && path[length - 1] == '/') length--;
  while (length > 0 && path[length - 1] != '/') length--;
  memcpy(directory, path, length);
  strcpy(directory + length, length ? "" : ".");
  return true;
}

struct pw_object object_above(const char *path) {
  char directory[PATH_MAX];
  return copy_directory(path, directory) ? object_at(directory, true) : (struct pw_object){0};
}

bool exists_at(const char *path) {
  struct pw_object object = object_at(path, false);
  return exists(&object);
}

bool would_split_link(const char *path, const struct pw_object *object) {
  return object->type == PW_TYPE_FILE && object->links > 1 && filesystem_traits(path) & PW_TRAIT_OVERLAY;
}

void add_traits(const char *path, struct pw_object *object) {
  if (!exists(object)) return;
  object->traits |= filesystem_traits(path);
  if (object->type != PW_TYPE_DIRECTORY) return;
  int directory = (int)OWN(openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (directory < 0) return;
  int traits = directory_traits(directory, false);
  if (traits > 0) object->traits |= traits;
  OWN(close, directory);
}
