// Facts about files on macOS.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "../object.h"
#include "../platform.h"

// The call behind readdir(3), which would allocate. No header declares it.
ssize_t __getdirentries64(int descriptor, void *buffer, size_t size, off_t *position);

int directory_traits(int descriptor, bool probed) {
  (void)probed;
  _Alignas(struct dirent) char buffer[4 * sizeof(struct dirent)];
  for (off_t position;;) {
    ssize_t length = __getdirentries64(descriptor, buffer, sizeof buffer, &position);
    if (length <= 0) return length == 0 ? PW_TRAIT_EMPTY : -1;
    for (ssize_t at = 0; at < length;) {
      const char *name = buffer + at + offsetof(struct dirent, d_name);
      if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0) return PW_TRAIT_FILLED;
      uint16_t size;
      memcpy(&size, buffer + at + offsetof(struct dirent, d_reclen), sizeof size);
      at += size;
    }
  }
}

int filesystem_traits(const char *path) {
  (void)path;
  return 0;
}

bool is_mount_point(const char *path) {
  struct pw_object object = object_at(path, false);
  return object.type == PW_TYPE_DIRECTORY && object_above(path).device != object.device;
}

bool has_file_capabilities(const char *path) {
  (void)path;
  return false;
}

static bool is_device(const char *path, dev_t device) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISCHR(status.st_mode) && status.st_rdev == device;
}

// Major numbers are handed out at boot, so they are looked up.
enum pw_type device_type(dev_t device) {
  if (is_device("/dev/null", device)) return PW_TYPE_NULL_DEVICE;
  bool inert =
      is_device("/dev/zero", device) || is_device("/dev/random", device) || is_device("/dev/urandom", device);
  return inert ? PW_TYPE_INERT_DEVICE : PW_TYPE_SPECIAL;
}

uint64_t birth_stamp(const char *path) {
  struct stat status;
  if (lstat(path, &status) != 0) return 0;
  return (uint64_t)status.st_birthtimespec.tv_sec * 1000000000 + (uint64_t)status.st_birthtimespec.tv_nsec;
}

// There is one of each.
struct pw_object pid_namespace(void) {
  return (struct pw_object){.type = PW_TYPE_NAMESPACE};
}

struct pw_object network_namespace(int socket) {
  (void)socket;
  return pid_namespace();
}

int check_removable(const char *path, bool directory) {
  struct stat status;
  if (lstat(path, &status) != 0) return errno;
  if (directory && is_mount_point(path)) return EBUSY;
  // System Integrity Protection enforces these, whatever the permissions are.
  if (status.st_flags & (SF_RESTRICTED | SF_NOUNLINK)) return EPERM;
  return faccessat(AT_FDCWD, path, _DELETE_OK, AT_EACCESS | AT_SYMLINK_NOFOLLOW) == 0 ? 0 : errno;
}

int swap_entries(const char *first, const char *second) { return renamex_np(first, second, RENAME_SWAP); }
